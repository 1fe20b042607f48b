// A system call that touches neither errno nor a wrapper that something has put over libc.
#pragma once

#include <sys/syscall.h>

namespace shoal::machine {

// Returns the result, or minus the error's number.
template <class A = long, class B = long, class C = long, class D = long, class E = long,
          class F = long>
[[gnu::always_inline]] inline long raw_call(long number, A a = 0, B b = 0, C c = 0, D d = 0,
                                            E e = 0, F f = 0) {
  register long r10 asm("r10") = (long)d;
  register long r8 asm("r8") = (long)e;
  register long r9 asm("r9") = (long)f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"((long)a), "S"((long)b), "d"((long)c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace shoal::machine
