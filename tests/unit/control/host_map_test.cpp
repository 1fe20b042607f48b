#include "control/host_map.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "base/error.hpp"
#include "control/archive.hpp"

namespace shoal::control {
namespace {

std::size_t bytes_for(std::uint32_t ranks,
                      const std::function<std::uint32_t(std::uint32_t)>& host) {
  HostMap map;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) map.append(HostId{host(rank)});
  return to_body(map).size();
}

TEST(HostMaps, OfRegularPlacementsTakeAFewBytes) {
  constexpr std::uint32_t ranks = 100'001;
  EXPECT_LE(bytes_for(ranks, [](auto rank) { return rank / 64; }), 20U);
  EXPECT_LE(bytes_for(ranks, [](auto rank) { return rank % 1000; }), 20U);
  EXPECT_LE(bytes_for(ranks, [](auto rank) { return rank / 4 % 1000 * 3; }), 20U);
  EXPECT_LE(bytes_for(ranks, [](auto rank) { return (ranks - rank) / 64; }), 40U);
  // One rank has moved out of the middle of a run.
  EXPECT_LE(bytes_for(ranks, [](auto rank) { return rank == 5003 ? 9000 : rank / 64; }), 70U);
}

TEST(HostMaps, KeepAnyHostsAndDoNotDependOnHowTheyCame) {
  for (unsigned seed = 1; seed <= 3000; ++seed) {
    std::mt19937 random(seed);
    const unsigned hosts = 1 + random() % 6, longest = 1 + random() % 3;
    std::vector<HostId> expected;
    HostMap by_runs, by_ranks;
    for (unsigned run = 0, runs = random() % 30; run < runs; ++run) {
      const auto host = HostId((random() % 5 == 0 ? random() : run) % hosts);
      const unsigned ranks = random() % 5 == 0 ? random() % 5 : longest;
      expected.insert(expected.end(), ranks, host);
      by_runs.append(host, ranks);
    }
    for (const HostId host : expected) by_ranks.append(host);

    ASSERT_EQ(std::vector<HostId>(by_runs), expected) << "seed " << seed;
    ASSERT_EQ(by_runs, by_ranks) << "seed " << seed;
    for (std::uint32_t rank = 0; rank < expected.size(); ++rank) {
      ASSERT_EQ(by_runs[rank], expected[rank]) << "seed " << seed;
    }
    const std::vector<HostRun> runs(by_runs.begin(), by_runs.end());
    for (std::size_t run = 1; run < runs.size(); ++run)
      ASSERT_NE(runs[run - 1].host, runs[run].host);
    ASSERT_EQ(from_body<HostMap>(to_body(by_runs)), by_runs);
    ASSERT_EQ(HostMap(from_body<std::vector<HostRun>>(to_body(runs))), by_runs);
  }
}

TEST(HostMaps, ThatAreMalformedAreRefused) {
  using Numbers = std::array<std::uint32_t, 7>;  // one stripe, its five fields, and the size
  const auto read = [](Numbers numbers) { return from_body<HostMap>(to_body(numbers)); };
  EXPECT_EQ(read({1, 0, 4, 1, 2, 3, 12})[11], HostId{5});
  EXPECT_THROW(read({1, 1, 4, 1, 2, 3, 12}), Error);
  EXPECT_THROW(read({1, 0, 4, 1, 0, 3, 12}), Error);
  EXPECT_THROW(read({1, 0, 4, 1, 2, 0, 12}), Error);
  EXPECT_THROW(read({1, 0, 4, 1, 2, 3, 0}), Error);
}

}  // namespace
}  // namespace shoal::control
