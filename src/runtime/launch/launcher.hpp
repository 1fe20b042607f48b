// Which command starts a host's daemon.
#pragma once

#include <string_view>

#include "base/netmask.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

// The names by which this host can be meant. It never asks DNS, which may take long to fail.
class LocalHost {
 public:
  LocalHost();
  LocalHost(std::string name, std::vector<Ipv4Network> networks);

  bool answers_to(const std::string& name);

 private:
  std::string name_;
  std::optional<std::vector<Ipv4Network>> networks_;  // listed when first needed
};

// `word` as a shell must be given it. It reads the same in sh and in csh.
std::string shell_quoted(std::string_view word);

struct LaunchCommand {
  std::vector<std::string> words;
  Environment environment;
  // Otherwise it stays in our process group, so that ssh can ask for a password.
  bool own_group = false;
};

// With this process's environment, less what a job around it has put there.
LaunchCommand plain_command(std::vector<std::string> words);

// Never `automatic`, which means a resource manager's launcher for the hosts that it has granted,
// and ssh for others.
LauncherSpec::Kind kind_for(const LauncherSpec& launcher, const std::string& host);

// The command that runs `daemon` on another host. Throws an Error if the launcher cannot.
LaunchCommand remote_command(const LauncherSpec& launcher, const std::string& host,
                             const std::string& daemon);

}  // namespace shoal::runtime
