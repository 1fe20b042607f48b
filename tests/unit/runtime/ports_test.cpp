#include "runtime/embassy/ports.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "runtime/embassy/port_name.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

class PortsTest : public testing::Test {
 protected:
  using Lines = std::vector<std::string>;

  PortsTest() { ports.open(token, 0); }

  static Ports::Waiter rank(std::uint32_t index, std::uint32_t timeout_s = 0) {
    return {{1, index}, 0, timeout_s, Instant{}};
  }
  Lines answers() { return std::exchange(answers_, {}); }

  static constexpr std::uint64_t token = 77;
  Ports ports{[this](const Ports::Waiter& waiter, const control::Outcome& outcome) {
    answers_.push_back(text(
        "{}: {}", waiter.process.index,
        outcome.meeting ? text("meets {}", outcome.meeting->other.index) : outcome.causes.at(0)));
  }};

 private:
  Lines answers_;
};

TEST_F(PortsTest, ClientsAreServedInOrderAndTheDeadAreSkipped) {
  for (const std::uint32_t client : {3, 1, 2}) ports.connect(token, rank(client));
  ports.rank_gone(1);
  EXPECT_EQ(answers(), Lines{});
  ports.accept(token, rank(0));
  ports.accept(token, rank(0));
  EXPECT_EQ(answers(), (Lines{"0: meets 3", "3: meets 0", "0: meets 2", "2: meets 0"}));
}

TEST_F(PortsTest, AVisitorIsNotTakenForTheRankWithItsNumber) {
  Ports::Waiter visitor = rank(1);
  visitor.visitor = 5;
  visitor.card = control::JobCard{};
  ports.connect(token, visitor);
  ports.rank_gone(1);
  ports.accept(token, rank(0));
  EXPECT_EQ(answers(), (Lines{"0: meets 1", "1: meets 0"}));

  ports.connect(token, visitor);
  ports.visitor_gone(5);
  ports.accept(token, rank(0));
  EXPECT_EQ(answers(), Lines{});
}

TEST_F(PortsTest, APortClosesWithItsRank) {
  ports.connect(token, rank(1));
  ports.rank_gone(0);
  EXPECT_EQ(answers(), Lines{"1: the port was closed"});
  EXPECT_THROW(ports.connect(token, rank(1)), Error);
}

TEST_F(PortsTest, OnlyThoseWhoseTimeIsUpAreSentAway) {
  ports.connect(token, rank(1, 0));
  ports.connect(token, rank(2, 5));
  ports.connect(token, rank(3, 9));
  EXPECT_EQ(ports.expire(Instant{} + 5s), Instant{} + 9s);
  EXPECT_EQ(answers(), Lines{"2: the other side has not come to the port within 5 s"});
  EXPECT_EQ(ports.expire(Instant{} + 1h), Instant::max());
  EXPECT_EQ(answers().size(), 1U);
}

TEST(PortName, TheLongestFitsEveryAbiAndReadsBack) {
  const PortName name{{UINT32_MAX, random_token<Secret>(),
                       std::vector<std::uint32_t>(port_addresses_max, 0xfefdfcfb), 65535},
                      UINT64_MAX};
  const std::string words = to_string(name);
  EXPECT_LE(words.size(), 255U);
  const PortName read = parse_port_name(words);
  EXPECT_EQ(
      std::tie(read.card.job, read.card.key, read.card.addresses, read.card.port, read.token),
      std::tie(name.card.job, name.card.key, name.card.addresses, name.card.port, name.token));
}

TEST(PortName, WhatIsCutShortOrForeignIsRefused) {
  const std::string whole = to_string(PortName{{1, {}, {0x0a000001}, 9}, 2});
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(parse_port_name(whole.substr(0, length)), Error) << length;
  }
  EXPECT_THROW(parse_port_name("tag#0$description#node1$port#40000$ifname#10.0.0.1$"), Error);
}

TEST(PortName, ARefusalDoesNotShowTheKey) {
  const std::string whole = to_string(PortName{{1, {0xab, 0xcd, 0xef}, {0x0a000001}, 9}, 2});
  try {
    parse_port_name(whole + "x");
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(),
                 "'shoal:00000001:...:...:9:10.0.0.1x' is not a name that Shoal's MPI_Open_port "
                 "gives");
  }
}

}  // namespace
}  // namespace shoal::runtime
