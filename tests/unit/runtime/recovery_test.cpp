#include "runtime/coordinator/recovery.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace shoal::runtime {
namespace {

// Two ranks on each of a and b. Host c has free slots, and s is a spare.
class RecoveryTest : public testing::Test {
 protected:
  RecoveryTest() {
    spec.hosts = {{"a", 2}, {"b", 2}, {"c", 2}, {"s", 1, true}};
    spec.ranks = {{0, HostId{0}}, {0, HostId{0}}, {0, HostId{1}}, {0, HostId{1}}};
    for (const HostSpec& host : spec.hosts) past.hosts.push_back({host});
  }

  void lose(char host) {
    past.hosts[std::string_view("abcs").find(host)].state = Roster::Host::State::gone;
  }
  JobSpec checkpoint(bool with_companions) const {
    JobSpec saved = spec;
    saved.restart = {1, "/saved/shoal-store/save-1", std::vector<SavedRank>(4)};
    if (with_companions) saved.restart->ranks[2].companions = {3};
    return saved;
  }
  std::string places(Recovery& recovery, const std::set<HostId>& closed = {}) const try {
    const JobSpec next = recovery.plan(past, {closed}).spec;
    std::string names;
    for (const RankSpec& rank : next.ranks)
      names += next.hosts[static_cast<std::size_t>(rank.host)].name;
    return names;
  } catch (const Error& error) {
    return error.what();
  }

  JobSpec spec;
  Job::Past past;
  const Settings settings = read_settings([](const char*) { return nullptr; });
};

TEST_F(RecoveryTest, SparesComeBeforeFreeSlotsAndThoseBeforeFullHosts) {
  Recovery recovery(spec, settings);
  lose('b');
  EXPECT_EQ(places(recovery), "aasc");
  EXPECT_EQ(places(recovery, {HostId{3}}), "aacc");
  lose('c');
  lose('s');
  EXPECT_EQ(places(recovery), "aaaa");
}

TEST_F(RecoveryTest, CompanionsStayTogether) {
  Recovery recovery(spec, settings);
  recovery.note_checkpoint(checkpoint(true));
  lose('b');
  EXPECT_EQ(places(recovery), "aacc");
}

TEST_F(RecoveryTest, ADrainedHostGetsNothingBack) {
  Recovery recovery(spec, settings);
  past.hosts[0].standing = Roster::Host::Standing::drained;
  EXPECT_EQ(places(recovery), "scbb");
}

TEST_F(RecoveryTest, ItEndsWithNoRoomLeft) {
  Recovery recovery(spec, settings);
  past.hosts[0].spec.ranks_max = 3;
  for (const char host : {'b', 'c', 's'}) lose(host);
  EXPECT_EQ(places(recovery), "the job cannot go back to its start: no host with room is left");
}

TEST_F(RecoveryTest, EachCheckpointAllowsThreeRestarts) {
  Recovery recovery(spec, settings);
  for (int restart = 0; restart < 3; ++restart) EXPECT_EQ(places(recovery), "aabb");
  recovery.note_checkpoint(checkpoint(false));
  for (int restart = 0; restart < 3; ++restart) EXPECT_EQ(places(recovery), "aabb");
  EXPECT_EQ(places(recovery),
            "the job has failed 4 times in a row since its checkpoint in /saved, and ends; "
            "SHOAL_RESTARTS_MAX allows 3 restarts");
}

}  // namespace
}  // namespace shoal::runtime
