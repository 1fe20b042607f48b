// The MPI calls that are under way in this process. It belongs to whoever holds the gate.
#pragma once

#include <cstdint>

namespace shoal::rank {

class Calls {
 public:
  // Both run on the thread that makes the call.
  class Listener {
   public:
    // `name` lasts for ever.
    virtual void entered(const char* name) = 0;
    virtual void left() = 0;

   protected:
    ~Listener() = default;
  };

  void enter(const char* name) {
    ++under_way_;
    if (listener_) [[unlikely]]
      listener_->entered(name);
  }
  void leave() {
    --under_way_;
    if (listener_) [[unlikely]]
      listener_->left();
  }

  bool any_under_way() const { return under_way_ > 0; }
  // Or null.
  void set_listener(Listener* listener) { listener_ = listener; }

 private:
  std::uint32_t under_way_ = 0;
  Listener* listener_ = nullptr;
};

}  // namespace shoal::rank
