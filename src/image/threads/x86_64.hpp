// What parking and rebuilding threads needs to know of the processor and of its signal frames.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "shim/hooks.hpp"

// For a function whose frame may be abandoned, which would leave its guard zones poisoned.
#define SHOAL_NEVER_UNWOUND __attribute__((no_sanitize("address", "undefined", "thread")))

namespace shoal::image::threads {

using Entry = void (*)(void* argument);

// Calls `body`, and returns false. Until then `*mark` is where return_to() makes it return true.
extern "C" bool shoal_call_with_mark(void** mark, Entry body, void* argument);
extern "C" [[noreturn]] void shoal_return_to(void* mark);
// These two run `entry`, which must not return, on the stack below `stack_top`. The first returns
// the new thread's id, or minus an error's number.
extern "C" long shoal_start_thread(void* stack_top, Entry entry, void* argument, void* tls);
extern "C" [[noreturn]] void shoal_switch_stack(void* stack_top, Entry entry, void* argument);
// For sa_restorer.
extern "C" void shoal_return_from_signal();

// The unused stack below the frame that the kernel made for a signal.
inline void* stack_below(ucontext_t* frame) { return reinterpret_cast<std::byte*>(frame) - 16; }

struct SegmentBases {
  void* thread_pointer = nullptr;
  void* gs = nullptr;

  static SegmentBases of_this_thread();
  void restore() const;
};

bool has_shadow_stack();

// Where a processor puts each group of registers in a signal frame. Makers differ in it.
class RegisterLayout {
 public:
  static RegisterLayout of_this_host();
  // Some groups need the kernel's leave, for the whole process.
  bool ask_for_same_permissions() const;
  // Leaves the signal handler that got `frame` on a host with the layout `old`.
  [[noreturn]] void resume(ucontext_t* frame, const RegisterLayout& old) const;

 private:
  struct Group {
    std::uint32_t offset = 0;
    std::uint32_t bytes = 0;
  };

  std::uint64_t enabled_ = 0;
  std::uint64_t permitted_ = 0;
  std::array<Group, 64> groups_{};
};

// The system call, if any, at which a signal stopped a thread.
class CallSite {
 public:
  explicit CallSite(ucontext_t* frame) : registers_(frame->uc_mcontext.gregs) {}

  bool failed_with_eintr() const;
  // The kernel, or repeat(), has stepped back to make it again. Its number is then known.
  bool will_repeat() const;

  shim::SystemCall call() const;
  std::uintptr_t stack_pointer() const { return registers_[REG_RSP]; }
  std::uintptr_t next_instruction() const { return registers_[REG_RIP]; }
  // The kernel does not tell a handler which call failed. This is the one of `candidates` that the
  // code just before the call names, or `unknown`.
  long number_in_code(std::span<const int> candidates) const;

  void repeat(const shim::SystemCall& call);  // after failed_with_eintr()
  void fail_with_eintr();                     // after will_repeat()

 private:
  greg_t* registers_;
};

}  // namespace shoal::image::threads
