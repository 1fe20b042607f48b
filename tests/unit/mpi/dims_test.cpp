#include <gtest/gtest.h>

#include <algorithm>
#include <climits>

#include "error_class_of.hpp"
#include "mpi/topology/topology.hpp"

namespace shoal::mpi {
namespace {

using Dims = std::vector<int>;

Dims chosen(int nodes, Dims dims) {
  choose_dims(nodes, dims);
  return dims;
}

// The least difference between the longest and the shortest side, by trying every grid.
int least_spread(int nodes, int sides, int shortest = INT_MAX, int longest = 0) {
  if (sides == 0) return nodes == 1 ? longest - shortest : INT_MAX;
  int least = INT_MAX;
  for (int side = 1; side <= std::min(nodes, shortest); ++side) {
    if (nodes % side != 0) continue;
    least = std::min(least, least_spread(nodes / side, sides - 1, side, std::max(longest, side)));
  }
  return least;
}

TEST(Dims, AreAsBalancedAsCanBe) {
  for (int nodes = 1; nodes <= 1500; ++nodes) {
    for (int sides = 1; sides <= 5; ++sides) {
      const Dims dims = chosen(nodes, Dims(sides));
      int product = 1;
      for (const int side : dims) product *= side;
      ASSERT_EQ(product, nodes);
      ASSERT_TRUE(std::is_sorted(dims.rbegin(), dims.rend())) << nodes;
      ASSERT_EQ(dims.front() - dims.back(), least_spread(nodes, sides)) << nodes;
    }
  }
}

TEST(Dims, BreakTiesByTheShortSides) {
  EXPECT_EQ(chosen(5040, Dims(3)), (Dims{21, 16, 15}));
  EXPECT_EQ(chosen(101 * 72, Dims(4)), (Dims{101, 6, 4, 3}));
}

TEST(Dims, KeepWhatIsGivenAndTakeExtremes) {
  EXPECT_EQ(chosen(60, {0, 5, 0}), (Dims{4, 5, 3}));
  EXPECT_EQ(chosen(INT_MAX, Dims(2)), (Dims{INT_MAX, 1}));
  Dims twos(100, 1);
  std::fill_n(twos.begin(), 30, 2);
  EXPECT_EQ(chosen(1 << 30, Dims(100)), twos);
  EXPECT_EQ(error_class_of([] { chosen(7, {0, 3}); }), ErrorClass::dims);
  EXPECT_EQ(error_class_of([] { chosen(12, {2, 3}); }), ErrorClass::dims);
  EXPECT_EQ(error_class_of([] { chosen(4, {-2, 0}); }), ErrorClass::dims);
  EXPECT_EQ(error_class_of([] { chosen(0, {0}); }), ErrorClass::arg);
}

}  // namespace
}  // namespace shoal::mpi
