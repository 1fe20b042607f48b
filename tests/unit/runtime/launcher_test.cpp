#include "runtime/launch/launcher.hpp"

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

using CommandWords = std::vector<std::string>;

TEST(RemoteCommand, QuotesThePathForTheRemoteShell) {
  EXPECT_EQ(remote_command({}, "h", "/opt/d").words,
            (CommandWords{"ssh", "-x", "-T", "h", "/opt/d"}));
  EXPECT_EQ(remote_command({.program = "rsh"}, "h", "/it's $a!").words,
            (CommandWords{"rsh", "h", R"('/it'\''s $a'\!'')"}));
  EXPECT_THROW(remote_command({}, "-V", "/opt/d"), Error);
}

TEST(RemoteCommand, UsesAManagersLauncherOnlyForItsOwnHosts) {
  const auto program = [](const char* manager, const char* host, const char* given = "") {
    const LauncherSpec launcher{.program = given, .grant = Grant{manager, "7", {"n1"}}};
    return remote_command(launcher, host, "/d").words.front();
  };
  EXPECT_EQ(program("slurm", "N1"), "srun");
  EXPECT_EQ(program("oar", "n1"), "oarsh");
  EXPECT_EQ(program("pbs", "n1"), "ssh");
  EXPECT_EQ(program("slurm", "n2"), "ssh");
  EXPECT_EQ(program("slurm", "n1", "rsh"), "rsh");
}

TEST(RemoteCommand, RefusesSrunOutsideSlurm) {
  EXPECT_THROW(remote_command({LauncherSpec::Kind::slurm, ""}, "h", "/d"), Error);
}

}  // namespace
}  // namespace shoal::runtime
