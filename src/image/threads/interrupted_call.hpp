// Hides from a thread that the parking signal cut its system call short.
#pragma once

#include <ucontext.h>

#include <chrono>
#include <cstdint>
#include <string_view>

#include "shim/hooks.hpp"

namespace shoal::image::threads {

// The call that a thread slept in just before it was signalled.
struct SeenCall {
  shim::SystemCall call;
  std::uintptr_t stack_pointer = 0;
  std::uintptr_t next_instruction = 0;

  // From the thread's `syscall` file in /proc.
  static SeenCall parse(std::string_view text);
};

// On the thread, at the end of the handler that got `frame`. The call will be made again for the
// time that is left, unless a signal of the program's has come meanwhile that would have ended it.
void resume_call(ucontext_t* frame, const SeenCall& seen, const shim::Hooks* shim,
                 std::chrono::nanoseconds time_parked = {});

}  // namespace shoal::image::threads
