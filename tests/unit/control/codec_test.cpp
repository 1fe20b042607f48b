#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/error.hpp"
#include "base/version.hpp"
#include "control/archive.hpp"
#include "control/daemon_messages.hpp"
#include "control/greeting.hpp"

namespace shoal::control {
namespace {

std::span<const std::uint8_t> body_of(const Bytes& frame) { return std::span(frame).subspan(4); }

TEST(Codec, JoinKeepsItsBytes) {
  EXPECT_EQ(encode(FromRank{Join{1, 300}}), (Bytes{6, 0, 0, 0, 0x83, 0, 1, 0x19, 1, 44}));
}

TEST(Codec, AdmittedKeepsEveryField) {
  const Admitted sent{.self = {7, 9},
                      .secret = random_token<Secret>(),
                      .host = HostId{1},
                      .origin = Origin::resize,
                      .parent = 10,
                      .first = 11,
                      .placement = {{HostId{2}, 3}, {HostId{0}, 70000}},
                      .application_number = 4,
                      .universe_size = 5,
                      .neighbourhood = {6, 8, true},
                      .job_crowded = true,
                      .paused = true,
                      .widened = true};
  const auto got = std::get<Admitted>(decode_to_rank(body_of(encode(ToRank{sent}))));
  EXPECT_EQ(got.self, sent.self);
  EXPECT_EQ(got.secret, sent.secret);
  EXPECT_EQ(std::tuple(got.host, got.origin, got.parent, got.first, got.paused, got.widened),
            std::tuple(HostId{1}, Origin::resize, 10U, 11U, true, true));
  EXPECT_EQ(got.placement, (HostMap{{HostId{2}, 3}, {HostId{0}, 70000}}));
  EXPECT_EQ(std::tuple(got.application_number, got.universe_size, got.neighbourhood.ranks,
                       got.neighbourhood.cores, got.neighbourhood.throttled, got.job_crowded),
            std::tuple(4U, 5U, 6U, 8U, true, true));
}

TEST(Codec, AnyStatusAndAnyBytesArrive) {
  EXPECT_TRUE(rc::check([](int status, const std::string& reason) {
    const FromDaemon sent{HostId{3}, Aborted{5, {status, reason}}};
    const FromDaemon got = decode_from_daemon(body_of(encode(sent)));
    const auto& aborted = std::get<Aborted>(got.report);
    RC_ASSERT(got.host == sent.host && aborted.index == 5U);
    RC_ASSERT(aborted.abort.status == status && aborted.abort.reason == reason);
  }));
}

TEST(Codec, RefusesWhatIsMalformed) {
  const std::vector<Bytes> cases{
      {},
      {0x80},                                      // no kind
      {0x81, 9},                                   // an unknown kind
      {0x82, 0, 1},                                // a field too few
      {0x84, 0, 1, 2, 3},                          // a field too many
      {0x83, 0, 1, 2, 0},                          // bytes after the end
      {0x83, 0, 0x41, 1, 2},                       // bytes for a number
      {0x83, 0, 1, 0x1b, 0, 0, 0, 1, 0, 0, 0, 0},  // a number too large for its field
      {0x82, 1, 0x1a, 0xff, 0xff, 0xff, 0xff},     // a length with nothing behind it
  };
  for (const Bytes& body : cases) EXPECT_THROW(decode_from_rank(body), Error);
  EXPECT_NO_THROW(decode_to_rank(Bytes{0x87, 2, 0, 0, 0, 0, 0, 2}));
  EXPECT_THROW(decode_to_rank(Bytes{0x87, 2, 0, 0, 0, 0, 0, 3}), Error);  // no such fate
}

TEST(Codec, DeepNestingDoesNotExhaustTheStack) {
  for (const std::uint8_t opener : Bytes{0x81, 0x9f, 0x5f, 0x7f, 0xa1, 0xd8}) {
    Bytes body(1 << 20, opener);
    body[0] = 0x81;
    EXPECT_THROW(decode_from_rank(body), Error);
  }
}

TEST(Codec, ADamagedMessageIsReadOrRefused) {
  const Bytes frame = encode(Summons{HostId{1}, {}, {1, 2, 0x0a000001}, 4000});
  int refused = 0;
  for (std::size_t place = 4; place < frame.size(); ++place) {
    EXPECT_THROW(decode_summons(body_of(frame).first(place - 4)), Error);
    for (unsigned value = 0; value < 256; ++value) {
      Bytes damaged = frame;
      damaged[place] = value;
      try {
        EXPECT_LE(decode_summons(body_of(damaged)).addresses.size(), frame.size());
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(Greeting, KeepsItsLayoutAndNamesAnotherBuild) {
  Greeting greeting = make_greeting();
  const std::string bytes(reinterpret_cast<const char*>(&greeting), sizeof greeting);
  EXPECT_EQ(bytes.substr(0, 8), std::string("Shoal\0\0\0", 8));
  EXPECT_EQ(static_cast<std::uint8_t>(bytes[8]), protocol_number);
  EXPECT_EQ(bytes.substr(12, version().size()), version());
  EXPECT_NE(greeting.nonce, make_greeting().nonce);
  EXPECT_NO_THROW(require_same_protocol(greeting, "it"));

  greeting.protocol = {0, 1, 0, 0};
  greeting.release = {"9.1"};
  try {
    require_same_protocol(greeting, "it");
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("it is Shoal 9.1 (protocol 256), but"));
  }
}

}  // namespace
}  // namespace shoal::control
