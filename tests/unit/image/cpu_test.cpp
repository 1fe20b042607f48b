#include "image/cpu.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdio>

namespace shoal::image {
namespace {

// What the dynamic linker says of itself, under `tunables`.
std::size_t linker_says(const std::string& name, const std::string& tunables = "") {
  const std::string command = "GLIBC_TUNABLES=" + tunables +
                              " /lib64/ld-linux-x86-64.so.2 --list-diagnostics | sed -n s/^" +
                              name + "=//p";
  std::FILE* const output = ::popen(command.c_str(), "r");
  std::array<char, 32> line{};
  EXPECT_NE(std::fgets(line.data(), line.size(), output), nullptr);
  ::pclose(output);
  return std::stoul(line.data(), nullptr, 16);
}

TEST(Cpu, ThisHostHasWhatThisProcessNeeds) {
  EXPECT_TRUE(missing_cpu_features(needed_cpu_features(0)).empty());
  EXPECT_EQ(missing_cpu_features({"SSE9"}), std::vector<std::string>{"SSE9"});
}

TEST(Cpu, ABaselineLeavesOutWhatGlibcDoesNotUse) {
  const std::vector<std::string> needed = needed_cpu_features(1);
  EXPECT_EQ(std::ranges::count(needed, "SSE3"), 0);
  EXPECT_EQ(std::ranges::count(needed_cpu_features(2), "SSE3"), 1);
  // No tunable hides it here.
  EXPECT_EQ(std::ranges::count(needed, "SSSE3"), 1);
}

TEST(Cpu, TunablesKeepTheLinkerToTheBaseline) {
  // A bit for each of the folders x86-64-v4, -v3 and -v2, from the lowest.
  const std::size_t usual = linker_says("dl_hwcaps_subdirs_active");
  for (const auto& [baseline, folders] : {std::pair{1, 0U}, {2, 4U}, {3, 6U}, {4, 7U}}) {
    EXPECT_EQ(linker_says("dl_hwcaps_subdirs_active", glibc_tunables_for(baseline)),
              usual & folders);
  }
}

// The linker's own "full size" also counts registers that it never saves, such as PKRU.
[[gnu::target("xsave")]] std::size_t bytes_that_the_linker_saves() {
  constexpr std::uint64_t vector_components = 0b1110'1110;
  constexpr std::size_t integer_register_bytes = 64;
  constexpr char untouched = 'x';
  alignas(64) std::array<char, 16 << 10> area;
  area.fill(untouched);
  __builtin_ia32_xsave64(area.data(), vector_components);
  return std::string_view(area.data(), area.size()).find_last_not_of(untouched) + 1 +
         integer_register_bytes;
}

TEST(Cpu, TheLinkerGetsRoomForThisHostsRegisters) {
  std::size_t* const reserved = linkers_register_bytes();
  ASSERT_NE(reserved, nullptr);
  EXPECT_EQ(*reserved, linker_says("x86.cpu_features.xsave_state_size"));

  // As if the process had started on a host with small registers.
  char* const page =
      reinterpret_cast<char*>(reserved) - reinterpret_cast<std::uintptr_t>(reserved) % 4096;
  ASSERT_EQ(::mprotect(page, 4096, PROT_READ | PROT_WRITE), 0);
  const std::size_t needed = bytes_that_the_linker_saves();
  *reserved = 576;
  make_room_for_registers();
  EXPECT_GE(*reserved, needed);
}

}  // namespace
}  // namespace shoal::image
