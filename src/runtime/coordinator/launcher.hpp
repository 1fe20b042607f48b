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

// The command that runs `daemon` on another host. Throws an Error if the launcher cannot.
std::vector<std::string> remote_command(const LauncherSpec& launcher, const std::string& host,
                                        const std::string& daemon);

}  // namespace shoal::runtime
