#include "image/threads/x86_64.hpp"

#include <asm/prctl.h>
#include <cpuid.h>
#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/raw_call.hpp"

static_assert((CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
               CLONE_SETTLS) == 0xd0f00);
static_assert(SYS_clone == 56 && SYS_rt_sigreturn == 15);

asm(R"(
  .macro shoal_function name
    .globl \name
    .hidden \name
    .type \name, @function
    \name:
  .endm
  .pushsection .text

  shoal_function shoal_call_with_mark
    .irp register, rbp, rbx, r12, r13, r14, r15
      push %\register
    .endr
    sub $8, %rsp
    stmxcsr (%rsp)
    fnstcw 4(%rsp)
    mov %rsp, (%rdi)
    mov %rdx, %rdi
    call *%rsi
    xor %eax, %eax
    jmp 1f
  shoal_function shoal_return_to
    mov %rdi, %rsp
    ldmxcsr (%rsp)
    fldcw 4(%rsp)
    mov $1, %eax
  1:
    add $8, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
      pop %\register
    .endr
    ret

  shoal_function shoal_start_thread
    mov %rsi, %r9
    mov %rdi, %rsi
    mov $0xd0f00, %edi
    mov %rcx, %r8
    mov $56, %eax
    syscall
    test %rax, %rax
    jz 2f
    ret
  2:
    mov %rsp, %rdi
    mov %r9, %rsi
  shoal_function shoal_switch_stack
    and $-16, %rdi
    mov %rdi, %rsp
    mov %rdx, %rdi
    xor %ebp, %ebp
    call *%rsi
    ud2

  shoal_function shoal_leave_frame
    mov %rdi, %rsp
    nop
  # Unwinders know a signal frame by these very instructions.
  shoal_function shoal_return_from_signal
    movq $15, %rax
    syscall

  .popsection
)");

extern "C" [[noreturn]] void shoal_leave_frame(ucontext_t* frame);

namespace shoal::image::threads {
namespace {

using machine::raw_call;

// The XSAVE area of a signal frame; see the kernel's asm/sigcontext.h.
struct RegisterArea {
  static constexpr std::uint32_t first_magic = 0x46505853;
  static constexpr std::uint32_t last_magic = 0x46505845;  // follows the groups
  static constexpr std::uint64_t legacy_groups = 3;        // x87 and SSE

  std::array<std::byte, 464> legacy;
  std::uint32_t magic;
  std::uint32_t bytes_with_last_magic;
  std::uint64_t groups_present;
  std::uint32_t bytes;
  std::array<std::uint32_t, 7> padding;
  std::uint64_t groups_in_use;
  std::array<std::uint64_t, 7> reserved;
};
static_assert(sizeof(RegisterArea) == 576);

constexpr int first_extended_group = 2;
constexpr int tile_group = 18;  // AMX

constexpr std::array argument_registers{REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
constexpr int call_instruction_bytes = 2;

bool is_call_instruction(greg_t address) {
  const auto* code = reinterpret_cast<const unsigned char*>(address);
  return code[0] == 0x0f && code[1] == 0x05;
}

}  // namespace

SegmentBases SegmentBases::of_this_thread() {
  SegmentBases bases;
  raw_call(SYS_arch_prctl, ARCH_GET_FS, &bases.thread_pointer);
  raw_call(SYS_arch_prctl, ARCH_GET_GS, &bases.gs);
  return bases;
}

void SegmentBases::restore() const {
  raw_call(SYS_arch_prctl, ARCH_SET_FS, thread_pointer);
  raw_call(SYS_arch_prctl, ARCH_SET_GS, gs);
}

bool has_shadow_stack() {
  constexpr int shadow_stack_status = 0x5005;
  std::uint64_t features = 0;
  raw_call(SYS_arch_prctl, shadow_stack_status, &features);
  return features != 0;
}

RegisterLayout RegisterLayout::of_this_host() {
  RegisterLayout layout;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __cpuid(1, eax, ebx, ecx, edx);
  if (!(ecx & bit_OSXSAVE)) return layout;
  asm volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
  layout.enabled_ = std::uint64_t{edx} << 32 | eax;
  for (int group = first_extended_group; group < 64; ++group) {
    if (!(layout.enabled_ >> group & 1)) continue;
    __cpuid_count(0xd, group, eax, ebx, ecx, edx);
    layout.groups_[group] = {.offset = ebx, .bytes = eax};
  }
  constexpr int get_permissions = 0x1022;
  raw_call(SYS_arch_prctl, get_permissions, &layout.permitted_);
  return layout;
}

bool RegisterLayout::ask_for_same_permissions() const {
  constexpr int request_permission = 0x1023;
  return !(permitted_ >> tile_group & 1) ||
         raw_call(SYS_arch_prctl, request_permission, tile_group) == 0;
}

// Given an area larger than its own, the kernel silently drops all but the legacy registers.
SHOAL_NEVER_UNWOUND void RegisterLayout::resume(ucontext_t* frame,
                                                const RegisterLayout& old) const {
  const auto* from = reinterpret_cast<const RegisterArea*>(frame->uc_mcontext.fpregs);
  if (!from || from->magic != RegisterArea::first_magic) shoal_leave_frame(frame);

  const std::uint64_t kept = from->groups_in_use & enabled_;
  std::uint32_t bytes = sizeof(RegisterArea);
  for (int group = first_extended_group; group < 64; ++group) {
    const std::uint32_t end = groups_[group].offset + groups_[group].bytes;
    if (kept >> group & 1 && end > bytes) bytes = end;
  }
  const std::uint32_t last_magic = RegisterArea::last_magic;
  auto* area = static_cast<std::byte*>(__builtin_alloca_with_align(bytes + sizeof last_magic, 512));
  auto* to = reinterpret_cast<RegisterArea*>(area);
  *to = {.legacy = from->legacy,
         .magic = RegisterArea::first_magic,
         .bytes_with_last_magic = bytes + 4,
         .groups_present = kept | RegisterArea::legacy_groups,
         .bytes = bytes,
         .padding = {},
         .groups_in_use = kept,
         .reserved = {}};
  for (int group = first_extended_group; group < 64; ++group) {
    if (!(kept >> group & 1)) continue;
    // Not memcpy, whose first call may go through the dynamic linker and its large frame.
    const void* source = reinterpret_cast<const std::byte*>(from) + old.groups_[group].offset;
    void* target = area + groups_[group].offset;
    std::size_t count = groups_[group].bytes;
    asm volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(count) : : "memory");
  }
  __builtin_memcpy(area + bytes, &last_magic, sizeof last_magic);
  // The kernel makes room for a thread's tiles when it first uses them.
  if (kept >> tile_group & 1) {
    asm volatile("xrstor64 (%0)" : : "r"(area), "a"(1U << tile_group), "d"(0) : "memory");
  }
  frame->uc_mcontext.fpregs = reinterpret_cast<fpregset_t>(area);
  shoal_leave_frame(frame);
}

// The instruction leaves the address that follows it in rcx.
bool CallSite::failed_with_eintr() const {
  return registers_[REG_RAX] == -EINTR && registers_[REG_RCX] == registers_[REG_RIP] &&
         is_call_instruction(registers_[REG_RIP] - call_instruction_bytes);
}

bool CallSite::will_repeat() const {
  return registers_[REG_RCX] == registers_[REG_RIP] + call_instruction_bytes &&
         is_call_instruction(registers_[REG_RIP]);
}

shim::SystemCall CallSite::call() const {
  shim::SystemCall call;
  if (will_repeat()) call.number = registers_[REG_RAX];
  for (std::size_t index = 0; index < argument_registers.size(); ++index) {
    call.arguments[index] = registers_[argument_registers[index]];
  }
  return call;
}

long CallSite::number_in_code(std::span<const int> candidates) const {
  const auto* call = reinterpret_cast<const unsigned char*>(registers_[REG_RIP]) - 2;
  const auto is_candidate = [&](long number) {
    return std::ranges::find(candidates, number) != candidates.end();
  };
  // mov %ebx,%eax: so the shim's syscall() keeps the number.
  if (call[-2] == 0x89 && call[-1] == 0xd8 && is_candidate(registers_[REG_RBX])) {
    return registers_[REG_RBX];
  }
  // mov $number,%eax; compilers may put the loads of some arguments after it.
  constexpr int load_bytes = 5;
  constexpr int distance_max = 24;
  for (int distance = load_bytes; distance <= distance_max; ++distance) {
    std::int32_t number = 0;
    __builtin_memcpy(&number, call - distance + 1, sizeof number);
    if (call[-distance] == 0xb8 && is_candidate(number)) return number;
  }
  return shim::SystemCall::unknown;
}

void CallSite::repeat(const shim::SystemCall& call) {
  registers_[REG_RIP] -= call_instruction_bytes;
  registers_[REG_RAX] = call.number;
  for (std::size_t index = 0; index < argument_registers.size(); ++index) {
    registers_[argument_registers[index]] = call.arguments[index];
  }
}

void CallSite::fail_with_eintr() {
  registers_[REG_RIP] += call_instruction_bytes;
  registers_[REG_RAX] = -EINTR;
}

}  // namespace shoal::image::threads
