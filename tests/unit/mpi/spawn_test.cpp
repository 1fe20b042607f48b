#include "mpi/dynamic/spawn.hpp"

#include <gtest/gtest.h>

#include "error_class_of.hpp"

namespace shoal::mpi {
namespace {

TEST(Soft, TripletsGiveTheirUnionUpToMaxprocs) {
  using Numbers = std::vector<std::uint32_t>;
  EXPECT_EQ(soft_counts("2:10:2,7", 8), (Numbers{2, 4, 6, 7, 8}));
  EXPECT_EQ(soft_counts("9:1:-4", 20), (Numbers{1, 5, 9}));
  EXPECT_EQ(soft_counts(" -3 : 2 , 2", 5), (Numbers{1, 2}));
  EXPECT_EQ(soft_counts("0:2147483647:3", 7), (Numbers{3, 6}));
}

TEST(Soft, WhatIsMalformedOrAllowsNothingIsRefused) {
  for (const char* words : {"x", "1:2:0", "1:2:3:4", "1.5", "99999999999"}) {
    EXPECT_EQ(error_class_of([&] { soft_counts(words, 4); }), ErrorClass::info_value) << words;
  }
  for (const char* words : {"0", "5:9", "3:1"}) {
    EXPECT_EQ(error_class_of([&] { soft_counts(words, 4); }), ErrorClass::spawn) << words;
  }
}

}  // namespace
}  // namespace shoal::mpi
