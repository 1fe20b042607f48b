#include "runtime/daemon/transits.hpp"

#include <gtest/gtest.h>

#include <array>
#include <set>

namespace shoal::runtime {
namespace {

namespace transit = control::transit;
using image::Word;
using Deeds = std::vector<std::string>;

// Notes each effect in a word or two. Those in `broken` throw.
class TransitsTest : public testing::Test, public TransitEffects {
 protected:
  static constexpr TransitKey out{7, 3, TransitKey::Way::out};
  static constexpr TransitKey in{7, 3, TransitKey::Way::in};

  Deeds done() { return std::exchange(deeds, {}); }
  Deeds order(decltype(control::TransitOrder::what) what, control::OperationId operation = 7) {
    transits.obey({operation, 3, std::move(what)});
    return done();
  }
  Deeds hear(TransitKey key, Word word, std::uint64_t bytes = 0, const std::string& words = {}) {
    transits.heard(key, word, bytes, words);
    return done();
  }

  // Each takes that many steps of a transit that goes well.
  void depart(int steps) {
    order(transit::Depart{});
    if (steps > 1) transits.connected(out);
    if (steps > 2) hear(out, Word::parked);
    if (steps > 3) hear(out, Word::copied, 900);
    done();
  }
  void save(int steps) {
    order(transit::Save{});
    if (steps > 1) hear(out, Word::parked);
    if (steps > 2) order(transit::Write{});
    if (steps > 3) hear(out, Word::copied);
    if (steps > 4) transits.stored(out, {});
    done();
  }
  void arrive(int steps) {
    order(transit::Expect{});
    if (steps > 1) transits.examined(in);
    if (steps > 2) hear(in, Word::ready);
    done();
  }

  void note(const std::string& deed) {
    if (broken.contains(deed)) throw Error(ErrorClass::other, "no " + deed);
    deeds.push_back(deed);
  }
  void report(control::Report report) override {
    if (const auto* step = std::get_if<control::StepDoneBy>(&report)) {
      const bool offer = step->done.kind == control::step::Kind::offer;
      for (const std::string& line : step->done.failures) {
        note((offer ? "Offer: " : "Freeze: ") + line);
      }
      return;
    }
    constexpr std::array names{"Expecting", "Progress", "Parked",  "Saved",    "Ready",
                               "Rewound",   "Departed", "Settled", "Released", "Failed"};
    const auto& what = std::get<control::TransitReport>(report).what;
    std::string deed = names.at(what.index());
    if (const auto* failed = std::get_if<transit::Failed>(&what)) deed += ": " + failed->cause;
    if (const auto* more = std::get_if<transit::Progress>(&what)) deed += text(" {}", more->bytes);
    if (const auto* left = std::get_if<transit::Departed>(&what)) deed += text(" {}", left->bytes);
    if (const auto* saved = std::get_if<transit::Saved>(&what)) {
      deed += text(" {} {}", saved->image.file, saved->input.bytes);
    }
    note(deed);
  }
  void pass_step(std::uint32_t, const control::Step& step) override {
    note(step.kind() == control::step::Kind::thaw ? "thaw" : "another step");
  }
  void say(TransitKey, Word word) override {
    constexpr std::array names{"copy", "resume", "leave", "rewind", "go"};
    note(text("say {}", names.at(static_cast<int>(word) - static_cast<int>(Word::copy))));
  }
  void close(TransitKey) override { note("close"); }
  std::string obstacle(std::uint32_t) override { return hindrance; }
  void dial(TransitKey, const control::Doorway&) override { note("dial"); }
  void start_storing(TransitKey, const transit::Save&) override { note("store"); }
  void offer(TransitKey, control::step::Offer offer) override {
    note(text("offer{}{}", offer.checkpoint ? text(" {}", offer.ticket) : "",
              offer.dry_run ? " dry" : ""));
  }
  void end_stream(TransitKey) override { note("end stream"); }
  control::UnreadInput copy_input(std::uint32_t) override { return {"unread"}; }
  void disown(std::uint32_t) override { note("disown"); }
  transit::Departed remove_rank(std::uint32_t) override {
    note("remove");
    return {};
  }
  control::Doorway open_doorway(TransitKey, const control::Newcomer&) override {
    note("doorway");
    return {};
  }
  void examine(TransitKey, const transit::Restore&) override { note("examine"); }
  void start_restorer(TransitKey) override { note("restorer"); }
  transit::Settled adopt(TransitKey, const transit::Go&, bool restarted) override {
    note(restarted ? "adopt restarted" : "adopt");
    return {};
  }

  Deeds deeds;
  std::set<std::string> broken;
  std::string hindrance;
  Transits transits{*this};
};

TEST_F(TransitsTest, ARankHasDepartedOnlyWhenItsProcessHangsUp) {
  EXPECT_EQ(order(transit::Depart{}), Deeds{"dial"});
  transits.connected(out);
  EXPECT_EQ(done(), (Deeds{"offer", "say copy"}));
  EXPECT_EQ(hear(out, Word::progress, 500), Deeds{"Progress 500"});
  EXPECT_EQ(hear(out, Word::parked), Deeds{"Parked"});
  EXPECT_EQ(hear(out, Word::copied, 900), Deeds{});
  EXPECT_EQ(order(transit::Leave{}), (Deeds{"disown", "say leave"}));
  transits.hung_up(out);
  EXPECT_EQ(done(), (Deeds{"remove", "Departed 900", "close"}));
  EXPECT_TRUE(transits.empty());
}

TEST_F(TransitsTest, LeaveMayOvertakeTheWordsOfTheProcess) {
  depart(2);
  EXPECT_EQ(order(transit::Leave{}), (Deeds{"disown", "say leave"}));
  EXPECT_EQ(hear(out, Word::parked), Deeds{});
  EXPECT_EQ(hear(out, Word::copied, 900), Deeds{});
  transits.hung_up(out);
  EXPECT_EQ(done(), (Deeds{"remove", "Departed 900", "close"}));
}

TEST_F(TransitsTest, ANewProcessRunsOnlyAfterGo) {
  EXPECT_EQ(order(transit::Expect{}), (Deeds{"doorway", "Expecting"}));
  transits.examined(in);
  EXPECT_EQ(done(), Deeds{"restorer"});
  EXPECT_EQ(hear(in, Word::ready), Deeds{"Ready"});
  EXPECT_EQ(order(transit::Go{}), (Deeds{"say go", "adopt", "Settled", "close"}));
  EXPECT_TRUE(transits.empty());
}

TEST_F(TransitsTest, ARankMayMoveToTheHostWhereItIs) {
  arrive(3);
  depart(4);
  order(transit::Leave{});
  transits.hung_up(out);
  EXPECT_EQ(done(), (Deeds{"remove", "Departed 900", "close"}));
  EXPECT_EQ(order(transit::Go{}), (Deeds{"say go", "adopt", "Settled", "close"}));
}

TEST_F(TransitsTest, ACheckpointIsWrittenOnlyWhenOrdered) {
  EXPECT_EQ(order(transit::Save{"folder", false, 12}), (Deeds{"store", "offer 12"}));
  EXPECT_EQ(hear(out, Word::parked), Deeds{"Parked"});
  EXPECT_EQ(order(transit::Write{}), Deeds{"say copy"});
  EXPECT_EQ(hear(out, Word::copied), Deeds{"end stream"});
  transits.stored(out, {"rank3", 1, "sum"});
  EXPECT_EQ(done(), Deeds{"Saved rank3 unread"});
}

TEST_F(TransitsTest, AnImageThatEndsBeforeItIsCopiedIsNotSaved) {
  save(3);
  transits.stored(out, {});
  EXPECT_EQ(done(), (Deeds{"Failed: its image was cut short", "end stream"}));
}

TEST_F(TransitsTest, ARestartRewindsBeforeItGoes) {
  EXPECT_EQ(order(transit::Restore{}), Deeds{"examine"});
  transits.examined(in);
  EXPECT_EQ(hear(in, Word::ready), (Deeds{"restorer", "Ready"}));
  EXPECT_EQ(order(transit::Rewind{}), Deeds{"say rewind"});
  EXPECT_EQ(hear(in, Word::rewound), Deeds{"Rewound"});
  EXPECT_EQ(order(transit::Go{}), (Deeds{"say go", "adopt restarted", "Settled", "close"}));
}

TEST_F(TransitsTest, ADryRunStartsNoProcessAndSavesNothing) {
  order(transit::Expect{{}, true});
  transits.examined(in);
  EXPECT_EQ(order(transit::Save{"folder", true}), (Deeds{"store", "offer 0 dry"}));
  transits.stored(out, {});
  EXPECT_EQ(done(), Deeds{});
}

TEST_F(TransitsTest, ReleaseLetsTheRankGoOnAtEveryPoint) {
  for (int steps = 1; steps <= 9; ++steps) {
    steps <= 4 ? depart(steps) : save(steps - 4);
    EXPECT_EQ(order(transit::Release{true}), (Deeds{"say resume", "close", "thaw"})) << steps;
    EXPECT_TRUE(transits.empty());
  }
}

TEST_F(TransitsTest, ReleaseEndsANewProcessAtEveryPoint) {
  for (int steps = 1; steps <= 3; ++steps) {
    arrive(steps);
    EXPECT_EQ(order(transit::Release{}), (Deeds{"close", "Released"})) << steps;
    EXPECT_TRUE(transits.empty());
  }
}

TEST_F(TransitsTest, WhatComesForAnotherOperationLeavesThisOneAlone) {
  arrive(3);
  depart(4);
  EXPECT_EQ(order(transit::Release{}, 6), Deeds{"Released"});
  EXPECT_EQ(order(transit::Release{true}, 6), Deeds{"thaw"});
  EXPECT_EQ(order(transit::Leave{}, 6), Deeds{"Failed: its process has ended"});
  for (const TransitKey late : {TransitKey{6, 3, out.way}, TransitKey{6, 3, in.way}}) {
    transits.connected(late);
    transits.examined(late);
    transits.stored(late, {});
    transits.advanced(late, 1);
    transits.heard(late, Word::failed);
    transits.hung_up(late);
    transits.failed(late, "late");
  }
  EXPECT_EQ(order(transit::Leave{}), (Deeds{"disown", "say leave"}));
}

TEST_F(TransitsTest, AParkedProcessThatFailsWaitsForTheCoordinator) {
  depart(3);
  EXPECT_EQ(hear(out, Word::failed, 0, "has a child\nhas a socket\n"),
            (Deeds{"Freeze: has a child", "Freeze: has a socket"}));
  transits.failed(out, "a second cause");
  EXPECT_EQ(order(transit::Release{true}), (Deeds{"say resume", "close", "thaw"}));
}

TEST_F(TransitsTest, AFullDiskCutsTheCopyShortAndIsTheOnlyCause) {
  save(3);
  transits.failed(out, "disk full");
  EXPECT_EQ(hear(out, Word::failed, 0, "cannot write\n"),
            (Deeds{"Failed: disk full", "end stream"}));
}

TEST_F(TransitsTest, ANewProcessThatFailsNeverGetsGo) {
  for (int steps = 2; steps <= 3; ++steps) {
    arrive(steps);
    EXPECT_EQ(hear(in, Word::failed, 0, "no memory\n"), (Deeds{"Failed: no memory", "close"}));
    EXPECT_EQ(order(transit::Go{}), Deeds{"Failed: its process is not waiting any more"});
  }
}

TEST_F(TransitsTest, AnEffectThatThrowsFailsItsTransit) {
  broken = {"restorer", "offer"};
  arrive(1);
  transits.examined(in);
  EXPECT_EQ(done(), (Deeds{"Failed: no restorer", "close"}));
  depart(1);
  transits.connected(out);
  EXPECT_EQ(done(), (Deeds{"Failed: no offer", "end stream"}));
}

TEST_F(TransitsTest, AnObstacleIsAnsweredInTheNameOfTheRank) {
  depart(1);
  hindrance = "has ended";
  transits.connected(out);
  EXPECT_EQ(done(), (Deeds{"Offer: has ended", "say resume", "close"}));
  EXPECT_EQ(order(transit::Save{}), Deeds{"Offer: has ended"});
  EXPECT_TRUE(transits.empty());
}

TEST_F(TransitsTest, ARankWhoseExitIsReportedCannotDepart) {
  depart(4);
  transits.rank_exited(3);
  EXPECT_EQ(order(transit::Leave{}), (Deeds{"close", "Failed: its process has ended"}));
}

TEST_F(TransitsTest, ProgressNeverGoesBack) {
  save(3);
  transits.advanced(out, 800);
  EXPECT_EQ(hear(out, Word::progress, 500), (Deeds{"Progress 800", "Progress 800"}));
}

}  // namespace
}  // namespace shoal::runtime
