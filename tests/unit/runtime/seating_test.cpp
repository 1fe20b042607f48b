#include "runtime/daemon/seating.hpp"

#include <gtest/gtest.h>

namespace shoal::runtime {
namespace {

HostBinding four_cores_unbound(std::uint32_t ranks) {
  return {std::vector<RankBinding>(ranks, {{}, "unbound"}), 4};
}

HostBinding four_cores_shared_out(std::uint32_t ranks) {
  HostBinding binding = four_cores_unbound(ranks);
  for (std::uint32_t rank = 0; rank < ranks && ranks <= 4; ++rank) {
    binding.ranks[rank].description = text("{}/{}", rank, ranks);
  }
  return binding;
}

std::string seats(const Seating& seating, std::initializer_list<std::uint32_t> ranks) {
  std::string all;
  for (const std::uint32_t index : ranks) all += seating.seat_of(index).description + " ";
  return all;
}

TEST(Seating, ARankThatLeavesDisturbsNobodyAndTheNextTakesItsSeat) {
  Seating seating({5, 6, 7}, four_cores_shared_out, four_cores_unbound);
  seating.leave(6);
  seating.expect(9);
  EXPECT_EQ(seats(seating, {5, 9, 7}), "0/3 1/3 2/3 ");
  seating.arrive(9);
  EXPECT_EQ(seats(seating, {5, 9, 7}), "0/3 1/3 2/3 ");
}

TEST(Seating, RoomIsMadeOnceForAllThatComeAndNotBeforeTheyDo) {
  Seating seating({5}, four_cores_shared_out, four_cores_unbound);
  for (const std::uint32_t index : {1, 2, 3}) seating.expect(index);
  seating.cancel(3);
  EXPECT_EQ(seats(seating, {5, 1, 2}), "0/1 1/3 2/3 ");
  seating.arrive(1);
  EXPECT_EQ(seats(seating, {5, 1, 2}), "0/3 1/3 2/3 ");
}

TEST(Seating, AHostThatIsNoLongerCrowdedBindsItsRanks) {
  Seating seating({0, 1, 2, 3, 4}, four_cores_shared_out, four_cores_unbound);
  EXPECT_TRUE(seating.crowded());
  seating.leave(1);
  EXPECT_FALSE(seating.crowded());
  EXPECT_EQ(seats(seating, {0, 2, 3, 4}), "0/4 1/4 2/4 3/4 ");
}

TEST(Seating, ARankThatMovesWithinTheHostKeepsItsSeat) {
  Seating seating({0, 1}, four_cores_shared_out, four_cores_unbound);
  seating.expect(0);
  EXPECT_EQ(seats(seating, {0, 1}), "0/2 1/2 ");
  seating.leave(0);
  seating.arrive(0);
  EXPECT_EQ(seats(seating, {0, 1}), "0/2 1/2 ");
}

TEST(Seating, RanksThatCannotBeBoundAsAskedAreUnboundUntilOneLeaves) {
  const auto only_one = [](std::uint32_t ranks) {
    if (ranks > 1) throw Error(ErrorClass::arg, "too many");
    return four_cores_shared_out(ranks);
  };
  EXPECT_THROW(Seating({0, 1}, only_one, four_cores_unbound), Error);
  Seating seating({0}, only_one, four_cores_unbound);
  seating.expect(1);
  seating.arrive(1);
  EXPECT_EQ(seats(seating, {0, 1}) + seating.shortfall(), "unbound unbound too many");
  seating.leave(0);
  EXPECT_EQ(seats(seating, {1}) + seating.shortfall(), "0/1 ");
}

}  // namespace
}  // namespace shoal::runtime
