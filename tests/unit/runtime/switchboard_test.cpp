#include "runtime/daemon/switchboard.hpp"

#include <gtest/gtest.h>

namespace shoal::runtime {
namespace {

// Ranks 0 and 1 have joined on this host, 2 is still to join here, and 3 is elsewhere.
class SwitchboardTest : public testing::Test, public Switchboard::Effects {
 protected:
  static constexpr std::uint32_t job = 77;

  SwitchboardTest() {
    for (const std::uint32_t index : {0, 1, 2}) board.add(index);
    for (const std::uint32_t index : {0, 1}) board.join(index, 100 + index, {});
    board.serve(1, control::Publish{{1}, 1});
    told.clear();
    reports.clear();
  }

  void tell(std::uint32_t index, const control::ToRank& message) override {
    told[index].push_back(message);
  }
  void report(control::Report report) override { reports.push_back(std::move(report)); }

  std::map<std::uint32_t, std::vector<control::ToRank>> told;
  std::vector<control::Report> reports;
  Switchboard board{{HostId{4}, job, true}, *this};
};

TEST_F(SwitchboardTest, ALookupAfterAWithdrawalWaitsForTheNextAddress) {
  board.serve(1, control::Withdraw{});
  board.serve(0, control::Lookup{{job, 1}});
  EXPECT_TRUE(told.empty());
  EXPECT_EQ(reports.size(), 1);
  board.serve(1, control::Publish{{2}, 2});
  EXPECT_EQ(std::get<control::Location>(told.at(0).at(0)).epoch, 2);
}

TEST_F(SwitchboardTest, ItGoesOnToTheCoordinatorWhenTheRankDeparts) {
  board.serve(1, control::Withdraw{});
  board.serve(0, control::Lookup{{job, 1}});
  board.depart(1);
  EXPECT_EQ(std::get<control::Lookup>(reports.back()).process.index, 1);
  board.obey(control::Location{{job, 1}, control::Fate::running, 2, HostId{5}, {}});
  EXPECT_EQ(std::get<control::Location>(told.at(0).at(0)).host, HostId{5});
}

TEST_F(SwitchboardTest, AnAnswerForARankThatHasDepartedIsDropped) {
  board.serve(1, control::Lookup{{job, 3}});
  board.depart(1);
  board.obey(control::Location{{job, 3}, control::Fate::running, 1, HostId{5}, {}});
  board.obey(control::VerdictFor{1, {}});
  EXPECT_TRUE(told.empty());
}

TEST_F(SwitchboardTest, ItAnswersForAbsentRanksAndTellsThoseThatJoinLater) {
  board.hang_up(1);
  board.obey(control::StepFor{control::StepFor::all, {5, control::step::Pause{}}});
  EXPECT_EQ(told.size(), 1);
  ASSERT_EQ(reports.size(), 2);
  for (const control::Report& report : reports) {
    EXPECT_TRUE(std::get<control::StepDoneBy>(report).done.failures.empty());
  }
  board.obey(control::StepFor{control::StepFor::all, {6, control::step::Widen{}}});
  board.join(2, 102, {});
  const auto& admission = std::get<control::Admitted>(told.at(2).at(0));
  EXPECT_TRUE(admission.paused && admission.widened);
}

TEST_F(SwitchboardTest, ARankThatHasEndedDoesNotPassForFrozen) {
  board.hang_up(1);
  board.obey(control::StepFor{1, {5, control::step::Freeze{}}});
  EXPECT_EQ(std::get<control::StepDoneBy>(reports.at(0)).done.failures.at(0), "has ended");
}

TEST_F(SwitchboardTest, ARankThatArrivesHearsOfLossesAndOfTheFinish) {
  board.obey(control::Location{{job, 2}, control::Fate::lost, 0, {}, {}});
  board.arrive(3, {});
  board.obey(control::LetFinish{{3}});
  EXPECT_TRUE(std::holds_alternative<control::Arrived>(told.at(3).at(0)));
  EXPECT_EQ(std::get<control::Location>(told.at(3).at(1)).fate, control::Fate::lost);
  EXPECT_TRUE(std::holds_alternative<control::AllFinishing>(told.at(3).at(2)));
}

}  // namespace
}  // namespace shoal::runtime
