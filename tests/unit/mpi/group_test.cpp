#include "mpi/group/group.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <numeric>
#include <random>

#include "error_class_of.hpp"
#include "mpi/constants.hpp"

namespace shoal::mpi {
namespace {

using Members = std::vector<ProcessId>;

Members members_of(const Group& group) {
  Members members(group.size());
  for (int rank = 0; rank < group.size(); ++rank) members[rank] = group[rank];
  return members;
}

int model_rank(const Members& members, ProcessId id) {
  const auto found = std::find(members.begin(), members.end(), id);
  return found == members.end() ? undefined : static_cast<int>(found - members.begin());
}

// Few ids, so that groups overlap, and often evenly spaced, so that both forms are used.
Members random_members(std::mt19937& random) {
  Members members;
  const std::uint32_t jobs = 1 + random() % 2;
  const std::uint32_t stride = 1 + random() % 3;
  for (std::uint32_t job = 0; job < jobs; ++job) {
    for (std::uint32_t index = random() % 3; index < 7; index += stride) {
      members.push_back({job, index});
    }
  }
  if (random() % 2) std::reverse(members.begin(), members.end());
  if (random() % 2) std::shuffle(members.begin(), members.end(), random);
  if (random() % 2) members.resize(random() % members.size());
  return members;
}

Comparison model_comparison(const Members& a, const Members& b) {
  if (a == b) return Comparison::identical;
  return std::is_permutation(a.begin(), a.end(), b.begin(), b.end()) ? Comparison::similar
                                                                     : Comparison::unequal;
}

TEST(Group, AgreesWithPlainLists) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    SCOPED_TRACE(round);
    const Members a = random_members(random);
    const Members b = random_members(random);
    const Ref<Group> first = make_ref<Group>(a);
    const Ref<Group> second = make_ref<Group>(b);
    ASSERT_EQ(members_of(*first), a);
    for (std::uint32_t i = 0; i < 27; ++i) {
      ASSERT_EQ(first->rank_of({i / 9, i % 9}), model_rank(a, {i / 9, i % 9}));
    }

    Members both;
    Members only_a;
    Members either = a;
    for (const ProcessId id : a) (model_rank(b, id) == undefined ? only_a : both).push_back(id);
    for (const ProcessId id : b) {
      if (model_rank(a, id) == undefined) either.push_back(id);
    }
    ASSERT_EQ(members_of(*group_intersection(*first, *second)), both);
    ASSERT_EQ(members_of(*group_difference(*first, *second)), only_a);
    ASSERT_EQ(members_of(*group_union(*first, *second)), either);
    ASSERT_EQ(compare(*first, *second), model_comparison(a, b));
  }
}

TEST(Group, RangesRunBothWaysAndMayOvershoot) {
  const Ref<Group> world = make_ref<Group>(ProcessId{7, 0}, 10);
  const RankRange ranges[] = {{9, 4, -2}, {0, 11, 6}, {1, 1, INT_MAX}};
  EXPECT_EQ(members_of(*group_range_include(*world, ranges)),
            (Members{{7, 9}, {7, 7}, {7, 5}, {7, 0}, {7, 6}, {7, 1}}));
  EXPECT_EQ(members_of(*group_range_exclude(*world, ranges)),
            (Members{{7, 2}, {7, 3}, {7, 4}, {7, 8}}));
}

TEST(Group, RefusesBadRanksAndRanges) {
  const Ref<Group> world = make_ref<Group>(ProcessId{}, 4);
  for (const std::vector<int>& ranks : {std::vector{4}, {-1}, {proc_null}, {1, 2, 1}}) {
    EXPECT_EQ(error_class_of([&] { group_include(*world, ranks); }), ErrorClass::rank);
    EXPECT_EQ(error_class_of([&] { group_exclude(*world, ranks); }), ErrorClass::rank);
  }
  const auto error_of = [&](RankRange range) {
    return error_class_of([&] { group_range_include(*world, {&range, 1}); });
  };
  EXPECT_EQ(error_of({0, 3, 0}), ErrorClass::arg);
  EXPECT_EQ(error_of({0, 3, -1}), ErrorClass::arg);
  EXPECT_EQ(error_of({3, 0, 1}), ErrorClass::arg);
  EXPECT_EQ(error_of({0, INT_MAX, 1}), ErrorClass::rank);
  EXPECT_EQ(error_of({INT_MAX, INT_MIN, INT_MIN}), ErrorClass::rank);
}

// Anything quadratic would run into the test's deadline.
TEST(Group, TranslatesLargeShuffledGroups) {
  constexpr int size = 200'000;
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  const std::vector<int> in_order = order;
  std::shuffle(order.begin(), order.end(), std::mt19937(1));
  const Ref<Group> world = make_ref<Group>(ProcessId{}, size);
  const Ref<Group> shuffled = group_include(*world, order);
  std::vector<int> translated(size);
  translate_ranks(*world, order, *shuffled, translated);
  EXPECT_TRUE(translated == in_order);
  EXPECT_EQ(compare(*world, *shuffled), Comparison::similar);
}

}  // namespace
}  // namespace shoal::mpi
