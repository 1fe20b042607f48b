// The course of a save and a rebuild, and what a damaged image does.
#include "rig/hop.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <numeric>
#include <vector>

namespace shoal::rig {
namespace {

TEST(Hop, GoesOnInANewProcess) {
  for (const bool on_this_thread : {true, false}) {
    std::vector<int> numbers(100'000, 3);
    const pid_t before = ::getpid();
    const Outcome outcome = hop({.on_this_thread = on_this_thread});
    ASSERT_EQ(outcome.failures, "");
    EXPECT_TRUE(outcome.moved);
    EXPECT_NE(::getpid(), before);
    EXPECT_EQ(std::accumulate(numbers.begin(), numbers.end(), 0), 300'000);
  }
}

TEST(Hop, CanBeTakenBack) {
  const pid_t before = ::getpid();
  const Outcome outcome = hop({.taken_back = true});
  EXPECT_EQ(outcome.failures, "");
  EXPECT_FALSE(outcome.moved);
  EXPECT_EQ(::getpid(), before);
  EXPECT_TRUE(hop().moved);
}

TEST(Checkpoint, RestartsFromItsMoment) {
  volatile int step = 1;
  const Outcome outcome = checkpoint();
  ASSERT_EQ(outcome.failures, "");
  if (!outcome.moved) {
    step = 2;
    restart();
  }
  EXPECT_EQ(step, 1);
}

}  // namespace
}  // namespace shoal::rig
