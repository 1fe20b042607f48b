// Turns a host's plan into processes.
#pragma once

#include <filesystem>

#include "control/daemon_messages.hpp"
#include "runtime/host_plan.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {

// A program that cannot be run, and the exit status that a shell gives for the same cause.
class CannotRun : public std::runtime_error {
 public:
  CannotRun(int exit_status, const std::string& cause)
      : std::runtime_error(cause), status(exit_status) {}
  int status;
};

class RankStarter {
 public:
  // Finds each program and working directory. Throws if one is missing.
  RankStarter(HostPlan plan, rlimit descriptor_limit);

  const HostPlan& plan() const { return plan_; }
  const std::vector<std::string>& remarks() const { return remarks_; }

  pid_t start(LocalSlot slot, const std::string& socket_name, const std::array<Fd, 3>& stdio,
              const CpuMask& cpus) const;
  // `descriptors` become its 0 to 4; see image/tether.hpp.
  pid_t start_restorer(const std::vector<std::string>& arguments, std::array<int, 5> descriptors,
                       const CpuMask& cpus) const;

 private:
  void settle_directory(Application& application);
  Environment environment_of(std::uint32_t slot) const;

  HostPlan plan_;
  rlimit descriptor_limit_;
  Environment own_environment_;
  std::filesystem::path prefix_;
  std::vector<std::string> programs_;  // by application
  std::vector<std::string> remarks_;
};

}  // namespace shoal::runtime
