// Keyvals, and the attributes of all objects. They are kept here and not in the objects, so that a
// lower layer's objects, such as datatypes, can have them too.
//
// A callback may call MPI, and other threads run meanwhile, so nothing is assumed to outlast one.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/error.hpp"
#include "base/object.hpp"

namespace shoal::mpi {

// A program's callback failed. The MPI call returns code(), which is in the program's numbering.
class CallbackError : public Error {
 public:
  CallbackError(int code, const std::string& cause)
      : Error(ErrorClass::other, cause), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

enum class ObjectKind { communicator, datatype, window };

// An unknown keyval, or one for another kind of object, throws ErrorClass::keyval.
class Attributes {
 public:
  // Each returns 0 or an error code. To pass the attribute on, a copy function sets `copy`.
  using CopyFunction =
      std::function<int(Object& original, int keyval, void* value, std::optional<void*>& copy)>;
  using DeleteFunction = std::function<int(Object& owner, int keyval, void* value)>;

  // Lower numbers are left for predefined keys, so that a program can be given these as they are.
  static constexpr int first_keyval = 1024;
  static constexpr int last_keyval = 0x0fffffff;

  // An empty function copies nothing, or does nothing.
  int create_keyval(ObjectKind kind, CopyFunction on_copy, DeleteFunction on_delete);
  // The number stays good for as long as an attribute has it.
  void free_keyval(ObjectKind kind, int keyval);

  void set(ObjectKind kind, Object& owner, int keyval, void* value);
  std::optional<void*> get(ObjectKind kind, const Object& owner, int keyval) const;
  // An attribute whose delete function fails stays.
  void erase(ObjectKind kind, Object& owner, int keyval);

  // For a new duplicate. If a copy function fails, the copies made so far are deleted again.
  void copy_all(Object& original, Object& duplicate);
  // Deletes the last one set first. Call it before the program's last handle to `owner` goes.
  void erase_all(Object& owner);

 private:
  struct Keyval;
  struct Attribute {
    std::shared_ptr<Keyval> keyval;
    void* value = nullptr;
    bool being_deleted = false;
  };
  struct Owned {
    Ref<Object> owner;            // so that no other object can take its address
    std::vector<Attribute> list;  // in the order of setting
  };

  std::shared_ptr<Keyval> find_keyval(ObjectKind kind, int number) const;
  void forget_if_unused(const Keyval& keyval);
  const Attribute* find(const Object& owner, const Keyval& keyval) const;
  Attribute* find(const Object& owner, const Keyval& keyval);
  bool is_deletable(const Object& owner, const Keyval& keyval) const;
  std::shared_ptr<Keyval> last_deletable(const Object& owner) const;
  void append(Object& owner, const std::shared_ptr<Keyval>& keyval, void* value);
  void remove(const Object& owner, Keyval& keyval);
  void run_delete_function(Object& owner, Keyval& keyval);
  void discard_all(Object& owner);

  std::unordered_map<int, std::shared_ptr<Keyval>> keyvals_;
  std::unordered_map<const Object*, Owned> owners_;
  int next_keyval_ = first_keyval;
};

}  // namespace shoal::mpi
