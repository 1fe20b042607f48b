#include <asm/prctl.h>
#include <sys/syscall.h>

#include <cstring>

#include "restorer/machine.hpp"

// The compiler may call memcpy and memset wherever it likes.
asm(R"(
  .lcomm own_stack, 65536
  .text
  .globl _start, memcpy, memset
  .hidden memcpy, memset
_start:
  mov %rsp, %rdi
  lea own_stack+65536(%rip), %rsp
  and $-16, %rsp
  call restore
memcpy:
  mov %rdi, %rax
  mov %rdx, %rcx
  rep movsb
  ret
memset:
  mov %rdi, %r8
  mov %esi, %eax
  mov %rdx, %rcx
  rep stosb
  mov %r8, %rax
  ret
)");

namespace shoal::restorer {

long raw_system_call(long number, long a, long b, long c, long d, long e, long f) {
  asm volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "g"(d), "g"(e), "g"(f)
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return number;
}

void land(const image::Jump& landing) {
  system_call(SYS_arch_prctl, ARCH_SET_FS, landing.thread_pointer);
  asm volatile("mov %0, %%rsp; and $-16, %%rsp; xor %%ebp, %%ebp; call *%1"
               :
               : "c"(landing.stack_top), "a"(landing.entry), "D"(landing.argument)
               : "memory");
  __builtin_unreachable();
}

// An entry point may have room for no more than the five bytes of a near jump.
void redirect(std::uint64_t entry, std::uint64_t relay, std::uint64_t target) {
  struct [[gnu::packed]] {
    std::uint16_t opcode = 0x25ff;
    std::uint32_t distance = 0;
    std::uint64_t target;
  } far{.target = target};
  struct [[gnu::packed]] {
    std::uint8_t opcode = 0xe9;
    std::uint32_t distance;
  } near{.distance = static_cast<std::uint32_t>(relay - (entry + 5))};
  std::memcpy(reinterpret_cast<void*>(relay), &far, sizeof far);
  std::memcpy(reinterpret_cast<void*>(entry), &near, sizeof near);
}

}  // namespace shoal::restorer
