#include "mpi/comm/plan.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <optional>
#include <random>

namespace shoal::mpi {
namespace {

using control::PlanChange;
using Hosts = control::HostMap;

constexpr std::uint32_t member_count = 3;
const Hosts together{{HostId{}, member_count}};
const Hosts apart{{HostId{0}, 1}, {HostId{1}, 1}, {HostId{2}, 1}};

// Processes with one series each, and the coordinator's part.
struct Planners {
  struct Member {
    explicit Member(Planners& all)
        : planner([this, &all](const auto& done) {
            if (done()) return;
            ++waits;
            all.bring_decision_to(*this);
            EXPECT_TRUE(done());
          }) {
      series->enrol(planner, *all.group, 1, make_ref<Plan>(together, false));
    }

    const Hosts& start() {
      series->start_next();
      return used.emplace_back(series->plan().hosts);
    }

    Planner planner;
    std::optional<Series> series{nullptr};
    std::vector<Hosts> used;
    int waits = 0;
    bool proposed = true;
    bool adopted = true;
  };

  void move_to(const Hosts& hosts) {
    settle();
    placement = hosts;
    votes.clear();
    for (Member& member : each) member.proposed = member.adopted = false;
  }
  void ask(Member& member) {
    if (std::exchange(member.proposed, true)) return;
    for (const PlanChange& vote : member.planner.propose(placement, false)) votes.push_back(vote);
  }
  void bring_decision_to(Member& member) {
    for (Member& other : each) ask(other);
    if (std::exchange(member.adopted, true)) return;
    if (votes.size() != member_count) return member.planner.adopt({});
    member.planner.adopt(std::array{std::ranges::max(votes, {}, &PlanChange::collective)});
  }
  void settle() {
    for (Member& member : each) bring_decision_to(member);
  }

  Ref<Group> group = make_ref<Group>(ProcessId{7, 0}, member_count);
  std::array<Member, member_count> each{Member(*this), Member(*this), Member(*this)};
  Hosts placement = together;
  std::vector<PlanChange> votes;
};

TEST(Plans, ChangeAtTheFirstCollectiveThatNoMemberHasStarted) {
  Planners all;
  all.each[1].start();
  all.each[1].start();
  all.move_to(apart);
  all.settle();
  for (auto& member : all.each) {
    while (member.used.size() < 3) member.start();
    EXPECT_EQ(member.used, (std::vector{together, together, apart}));
    EXPECT_EQ(member.waits, 0);
  }
}

TEST(Plans, HoldTheProposedCollectiveBackUntilTheDecision) {
  Planners all;
  all.move_to(apart);
  all.ask(all.each[0]);
  EXPECT_EQ(all.each[0].start(), apart);
  EXPECT_EQ(all.each[0].waits, 1);
}

TEST(Plans, ThatStillFitAreNotProposed) {
  Planners all;
  all.move_to(together);
  all.settle();
  EXPECT_TRUE(all.votes.empty());
  EXPECT_EQ(all.each[0].planner.propose(together, true).size(), 1U);
}

TEST(Plans, StayIfAMemberHasFreedItsCommunicator) {
  Planners all;
  all.move_to(apart);
  all.each[2].series.reset();
  all.settle();
  EXPECT_EQ(all.each[0].start(), together);
}

TEST(Plans, AreTheSameForAllMembersInAnyOrderOfEvents) {
  for (unsigned seed = 1; seed <= 200; ++seed) {
    std::mt19937 random(seed);
    Planners all;
    for (int event = 0; event < 200; ++event) {
      auto& member = all.each.at(random() % member_count);
      switch (random() % 8) {
        case 0:
          all.move_to({{HostId(random() % 2), 1}, {HostId(random() % 2), 1}, {HostId{}, 1}});
          break;
        case 1: all.ask(member); break;
        case 2: all.bring_decision_to(member); break;
        default: member.start();
      }
    }
    all.settle();
    for (auto& member : all.each) {
      while (member.used.size() < 201) member.start();
      ASSERT_EQ(member.used, all.each[0].used) << "seed " << seed;
      ASSERT_EQ(member.used.back(), all.placement) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace shoal::mpi
