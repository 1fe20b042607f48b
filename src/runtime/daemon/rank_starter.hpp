// Turns a host's plan into processes.
#pragma once

#include <filesystem>
#include <map>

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

// An application whose program and working directory have been found on this host.
struct Runnable {
  Application application;
  std::string program;
  std::string remark;  // for the user, or empty
};

class RankStarter {
 public:
  // Finds what the plan's ranks run. Throws if a program or a working directory is missing.
  RankStarter(HostPlan plan, rlimit descriptor_limit);

  const HostPlan& plan() const { return plan_; }
  const std::map<std::uint32_t, Runnable>& runnables() const { return runnables_; }
  RankPlace place_of(LocalSlot slot) const;

  // Throws likewise.
  Runnable find(Application application) const;

  struct Process {
    std::uint32_t index;
    RankPlace place;
    const std::string& socket_name;
    const std::array<Fd, 3>& stdio;
    const CpuMask& cpus;
  };
  pid_t start(const Runnable& runnable, const Process& process) const;
  // `descriptors` become its 0 to 4; see image/tether.hpp.
  pid_t start_restorer(const std::vector<std::string>& arguments, std::array<int, 5> descriptors,
                       const CpuMask& cpus) const;

 private:
  Environment environment_of(const Application& application, const RankPlace& place) const;

  HostPlan plan_;
  rlimit descriptor_limit_;
  Environment own_environment_;
  std::filesystem::path prefix_;
  std::map<std::uint32_t, Runnable> runnables_;  // by application
};

}  // namespace shoal::runtime
