#include "base/copier.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <vector>

namespace shoal {
namespace {

using Memory = std::vector<std::byte>;

Memory random_memory(std::size_t bytes) {
  std::mt19937 random(bytes);
  Memory memory(bytes);
  for (std::byte& byte : memory) byte = static_cast<std::byte>(random());
  return memory;
}

bool same(const Memory& one, const Memory& other) {
  return std::memcmp(one.data(), other.data(), one.size()) == 0;
}

// Enough pieces for several trials, in which both ways are taken.
TEST(Copier, CopiesExactlyAtAnyAlignment) {
  const Memory from = random_memory(8 << 10);
  Copier copier;
  for (std::size_t piece = 0; piece < 1500; ++piece) {
    const std::size_t bytes = piece % 10 == 0 ? piece / 10 : 2048 + piece;
    Memory to(from.size());
    Memory expected(from.size());
    copier.copy(&to[piece % 67], &from[piece % 13], bytes);
    std::memcpy(&expected[piece % 67], &from[piece % 13], bytes);
    ASSERT_TRUE(same(to, expected)) << piece;
  }
}

TEST(MoveManyBytes, IsMemmove) {
  constexpr std::size_t bytes = (300 << 10) + 5;
  const Memory original = random_memory(3 * bytes);
  for (const std::size_t to : {0UL, 1UL, bytes - 1, bytes, bytes + 1, 2 * bytes - 1, 2 * bytes}) {
    Memory moved = original;
    Memory expected = original;
    move_many_bytes(&moved[to], &moved[bytes], bytes);
    std::memmove(&expected[to], &expected[bytes], bytes);
    EXPECT_TRUE(same(moved, expected)) << to;
  }
}

}  // namespace
}  // namespace shoal
