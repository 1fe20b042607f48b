#include "runtime/coordinator/launcher.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace shoal::runtime {
namespace {

TEST(LocalHost, AnswersToItsOwnNamesOnly) {
  LocalHost host("n1.east", {parse_netmask("10.0.0.5/32")});
  for (const char* name : {"n1.east", "N1.East", "n1", "localhost", "127.0.1.1", "10.0.0.5"}) {
    EXPECT_TRUE(host.answers_to(name)) << name;
  }
  for (const char* name : {"n1.west", "n10", "n1.east.example", "10.0.0.6", "other@n1"}) {
    EXPECT_FALSE(host.answers_to(name)) << name;
  }
}

TEST(RemoteCommand, QuotesThePathForTheRemoteShell) {
  using Words = std::vector<std::string>;
  EXPECT_EQ(remote_command({}, "h", "/opt/d"), (Words{"ssh", "-x", "-T", "h", "/opt/d"}));
  EXPECT_EQ(remote_command({.program = "rsh"}, "h", "/it's $a!"),
            (Words{"rsh", "h", R"('/it'\''s $a'\!'')"}));
  EXPECT_THROW(remote_command({}, "-V", "/opt/d"), Error);
}

}  // namespace
}  // namespace shoal::runtime
