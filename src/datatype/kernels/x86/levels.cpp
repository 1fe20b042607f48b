#include "datatype/kernels/x86/levels.hpp"

#include <cpuid.h>
#include <immintrin.h>

#include <algorithm>

namespace shoal::datatype {
namespace {

// Bits of XCR0: the registers that the kernel saves on a context switch.
constexpr std::uint64_t ymm_state = 0x06;
constexpr std::uint64_t zmm_state = 0xe6;

bool has_all(std::uint64_t bits, std::uint64_t wanted) { return (bits & wanted) == wanted; }

[[gnu::target("xsave")]] std::uint64_t saved_registers() { return _xgetbv(0); }

}  // namespace

// Not __builtin_cpu_supports, which would answer for the host on which the process started.
CpuLevel host_cpu_level() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has_all(ecx, bit_OSXSAVE | bit_AVX) ||
      !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) {
    return CpuLevel::baseline;
  }
  const std::uint64_t saved = saved_registers();
  if (!has_all(ebx, bit_AVX2) || !has_all(saved, ymm_state)) return CpuLevel::baseline;
  const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
  return has_all(ebx, avx512) && has_all(saved, zmm_state) ? CpuLevel::avx512 : CpuLevel::avx2;
}

CpuLevel usable_cpu_level(int baseline) {
  const CpuLevel allowed = baseline == 0 || baseline == 4 ? CpuLevel::avx512
                           : baseline == 3                ? CpuLevel::avx2
                                                          : CpuLevel::baseline;
  return std::min(allowed, host_cpu_level());
}

const KernelTable& vector_kernels(CpuLevel level) {
  if (level == CpuLevel::avx512) return avx512_kernels;
  return level == CpuLevel::avx2 ? avx2_kernels : sse2_kernels;
}

}  // namespace shoal::datatype
