#include "engine/handshake.hpp"

#include <gtest/gtest.h>

#include "wire_end.hpp"

namespace shoal::engine {
namespace {

using Event = Handshake::Event;

const Identity first{.id = {1, 0}, .secret = {7}};
const Identity second{.id = {1, 1}, .secret = {7}};

// `caller` dials `second`.
struct Call {
  explicit Call(const Identity& caller)
      : dialler(Handshake::dialled(std::make_unique<WireEnd>(back, forth), caller, second.id, 0)),
        listener(Handshake::accepted(std::make_unique<WireEnd>(forth, back), second)) {
    dialler.advance();
  }

  Wire forth;
  Wire back;
  Handshake dialler;
  Handshake listener;
};

TEST(Handshake, JoinsTwoProcessesThatShareTheSecret) {
  Call call(first);
  ASSERT_EQ(call.listener.advance(), Event::hello);
  call.listener.welcome();
  EXPECT_EQ(call.dialler.advance(), Event::established);
  EXPECT_EQ(call.listener.advance(), Event::established);
}

TEST(Handshake, RefusesACallerWithAnotherSecretAndTellsItNothing) {
  const Identity stranger{.id = first.id, .secret = {8}};
  Call call(stranger);
  EXPECT_EQ(call.listener.advance(), Event::failed);
  EXPECT_TRUE(call.back.empty());
}

TEST(Handshake, RefusesAnswersThatBelongToAnEarlierCall) {
  Call earlier(first);
  ASSERT_EQ(earlier.listener.advance(), Event::hello);
  earlier.listener.welcome();
  const Wire welcome = earlier.back;
  ASSERT_EQ(earlier.dialler.advance(), Event::established);

  Call call(first);
  ASSERT_EQ(call.listener.advance(), Event::hello);
  call.listener.welcome();
  call.back = welcome;
  call.forth = earlier.forth;
  EXPECT_EQ(call.dialler.advance(), Event::failed);
  EXPECT_EQ(call.listener.advance(), Event::failed);
}

}  // namespace
}  // namespace shoal::engine
