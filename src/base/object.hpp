// Reference counting for what a program holds handles to. The counts are plain integers: only the
// thread that holds the engine's gate may touch them.
#pragma once

#include <cstdint>
#include <utility>

namespace shoal {

class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  void retain() const { ++references_; }
  void release() const {
    if (--references_ == 0) const_cast<Object*>(this)->dispose();
  }

  // The binding layer's: the object's place in a handle table, and the handles given out.
  mutable std::uint32_t handle_index = 0;
  mutable std::uint32_t handle_count = 0;

 protected:
  virtual ~Object() = default;
  // Runs when the last reference goes. A pooled object returns to its pool instead.
  virtual void dispose() { delete this; }

 private:
  mutable std::int64_t references_ = 0;
};

template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(T* object) : object_(object) {
    if (object_) object_->retain();
  }
  Ref(const Ref& other) : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  template <class U>
  Ref(Ref<U> other) : object_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_) object_->release();
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }
  // Hands the reference to the caller, who must release it.
  T* leak() { return std::exchange(object_, nullptr); }

 private:
  T* object_ = nullptr;
};

template <class T, class... Args>
Ref<T> make_ref(Args&&... arguments) {
  return Ref<T>(new T(std::forward<Args>(arguments)...));
}

}  // namespace shoal
