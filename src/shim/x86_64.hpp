// What the shim needs to know of the processor.
#pragma once

#include <pthread.h>

#include "shim/hooks.hpp"

namespace shoal::shim {

// The kernel overwrites the number, so it is kept where CallSite (image/threads) looks for it.
inline long call_keeping_number(const SystemCall& call) {
  const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
  const long number = call.number;
  register long r10 asm("r10") = fourth;
  register long r8 asm("r8") = fifth;
  register long r9 asm("r9") = sixth;
  long result = 0;
  asm volatile("mov %%ebx, %%eax; syscall"
               : "=&a"(result)
               : "b"(number), "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return result;
}

// Another thread's instance of one of the shim's thread-local variables. A pthread_t is the thread
// pointer, and these variables are at a fixed distance from it.
template <class Variable>
Variable& instance_in(pthread_t thread, Variable& own) {
  const std::uintptr_t distance = reinterpret_cast<std::uintptr_t>(&own) - ::pthread_self();
  return *reinterpret_cast<Variable*>(thread + distance);
}

}  // namespace shoal::shim
