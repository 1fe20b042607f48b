#include "image/cpu.hpp"

#include <cpuid.h>
#include <sys/mman.h>
// It is written for C.
#define _Bool bool  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
#include <sys/platform/x86.h>
#undef _Bool

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace shoal::image {
namespace {

struct CpuFeature {
  std::string_view name;  // glibc's
  unsigned index;
  int level;        // the first baseline that has it
  bool glibc_uses;  // and a tunable can stop it
};

constexpr int no_level = 5;

// Those by which code is chosen. Hints, such as ERMS, do no harm where they are untrue.
constexpr auto cpu_features = std::to_array<CpuFeature>({
    {"CMPXCHG16B", x86_cpu_CMPXCHG16B, 2, false},
    {"POPCNT", x86_cpu_POPCNT, 2, true},
    {"SSE3", x86_cpu_SSE3, 2, false},
    {"SSSE3", x86_cpu_SSSE3, 2, true},
    {"SSE4_1", x86_cpu_SSE4_1, 2, true},
    {"SSE4_2", x86_cpu_SSE4_2, 2, true},
    {"AVX", x86_cpu_AVX, 3, true},
    {"AVX2", x86_cpu_AVX2, 3, true},
    {"BMI1", x86_cpu_BMI1, 3, true},
    {"BMI2", x86_cpu_BMI2, 3, true},
    {"F16C", x86_cpu_F16C, 3, false},
    {"FMA", x86_cpu_FMA, 3, true},
    {"LZCNT", x86_cpu_LZCNT, 3, true},
    {"MOVBE", x86_cpu_MOVBE, 3, true},
    {"XSAVE", x86_cpu_XSAVE, 3, true},
    {"AVX512F", x86_cpu_AVX512F, 4, true},
    {"AVX512BW", x86_cpu_AVX512BW, 4, true},
    {"AVX512CD", x86_cpu_AVX512CD, 4, true},
    {"AVX512DQ", x86_cpu_AVX512DQ, 4, true},
    {"AVX512VL", x86_cpu_AVX512VL, 4, true},
    {"XSAVEC", x86_cpu_XSAVEC, 4, true},
    {"FMA4", x86_cpu_FMA4, no_level, true},
    {"RTM", x86_cpu_RTM, no_level, true},
    {"ADX", x86_cpu_ADX, no_level, false},
    {"AES", x86_cpu_AES, no_level, false},
    {"AMX_BF16", x86_cpu_AMX_BF16, no_level, false},
    {"AMX_INT8", x86_cpu_AMX_INT8, no_level, false},
    {"AMX_TILE", x86_cpu_AMX_TILE, no_level, false},
    {"AVX512ER", x86_cpu_AVX512ER, no_level, false},
    {"AVX512_BF16", x86_cpu_AVX512_BF16, no_level, false},
    {"AVX512_BITALG", x86_cpu_AVX512_BITALG, no_level, false},
    {"AVX512_FP16", x86_cpu_AVX512_FP16, no_level, false},
    {"AVX512_IFMA", x86_cpu_AVX512_IFMA, no_level, false},
    {"AVX512_VBMI", x86_cpu_AVX512_VBMI, no_level, false},
    {"AVX512_VBMI2", x86_cpu_AVX512_VBMI2, no_level, false},
    {"AVX512_VNNI", x86_cpu_AVX512_VNNI, no_level, false},
    {"AVX512_VPOPCNTDQ", x86_cpu_AVX512_VPOPCNTDQ, no_level, false},
    {"AVX_VNNI", x86_cpu_AVX_VNNI, no_level, false},
    {"GFNI", x86_cpu_GFNI, no_level, false},
    {"PCLMULQDQ", x86_cpu_PCLMULQDQ, no_level, false},
    {"RDRAND", x86_cpu_RDRAND, no_level, false},
    {"RDSEED", x86_cpu_RDSEED, no_level, false},
    {"SHA", x86_cpu_SHA, no_level, false},
    {"VAES", x86_cpu_VAES, no_level, false},
    {"VPCLMULQDQ", x86_cpu_VPCLMULQDQ, no_level, false},
});

// x86_cpu_active() shifts a signed 1 into the top bit.
bool is_active(const CpuFeature& feature) {
  const cpuid_feature* leaf = __x86_get_cpuid_feature_leaf(feature.index / 128);
  return (leaf->active_array[feature.index / 32 % 4] >> feature.index % 32 & 1U) != 0;
}

}  // namespace

// glibc's table is in the process's memory, so after a move it still tells of the first host.
std::vector<std::string> needed_cpu_features(int baseline) {
  std::vector<std::string> names;
  for (const CpuFeature& feature : cpu_features) {
    const bool allowed = baseline == 0 || feature.level <= baseline || feature.glibc_uses;
    if (allowed && is_active(feature)) names.emplace_back(feature.name);
  }
  return names;
}

std::vector<std::string> missing_cpu_features(const std::vector<std::string>& needed) {
  std::vector<std::string> missing;
  for (const std::string& name : needed) {
    const auto* const feature = std::ranges::find(cpu_features, name, &CpuFeature::name);
    if (feature == cpu_features.end() || !is_active(*feature)) missing.push_back(name);
  }
  return missing;
}

std::string glibc_tunables_for(int baseline) {
  // memcpy goes by this preference, and does not look at AVX itself.
  std::string hidden = baseline < 3 ? ",-AVX_Fast_Unaligned_Load" : "";
  for (const CpuFeature& feature : cpu_features) {
    if (feature.glibc_uses && feature.level > baseline) hidden.append(",-").append(feature.name);
  }
  return "glibc.cpu.hwcaps=" + hidden.substr(1);
}

// In glibc's `struct cpu_features` it follows the leaves and two 32-bit words. A leaf past the last
// is a blank one that lies elsewhere.
std::size_t* linkers_register_bytes() {
  const cpuid_feature* const first = __x86_get_cpuid_feature_leaf(0);
  unsigned leaves = 1;
  while (__x86_get_cpuid_feature_leaf(leaves) == first + leaves) ++leaves;
  const std::uintptr_t end = reinterpret_cast<std::uintptr_t>(first + leaves) + 8;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto* const bytes = reinterpret_cast<std::size_t*>((end + 7) & ~std::uintptr_t{7});
  const bool plausible = *bytes % 64 == 0 && *bytes > 512 && *bytes < 64 << 10;
  return plausible ? bytes : nullptr;
}

void make_room_for_registers() {
  constexpr unsigned xsave_leaf = 0xd;
  constexpr unsigned last_saved_component = 7;
  constexpr std::size_t integer_register_bytes = 64;
  std::size_t* const reserved = linkers_register_bytes();
  if (!reserved) return;
  std::size_t needed = 0;
  for (unsigned component = 2; component <= last_saved_component; ++component) {
    unsigned bytes = 0;
    unsigned offset = 0;
    unsigned unused = 0;
    __get_cpuid_count(xsave_leaf, component, &bytes, &offset, &unused, &unused);
    needed = std::max(needed, (offset + bytes + integer_register_bytes + 63) & ~std::size_t{63});
  }
  if (needed <= *reserved) return;
  auto* const page =
      reinterpret_cast<char*>(reserved) - reinterpret_cast<std::uintptr_t>(reserved) % 4096;
  if (::mprotect(page, 4096, PROT_READ | PROT_WRITE) != 0) return;
  *reserved = needed;
  ::mprotect(page, 4096, PROT_READ);
}

}  // namespace shoal::image
