#include "runtime/daemon/adopted_ranks.hpp"

#include <sys/syscall.h>

#include <csignal>

#include "runtime/daemon/reaper.hpp"

namespace shoal::runtime {

AdoptedRanks::AdoptedRanks(EventLoop& loop, const HostPlan& plan) : loop_(loop) {
  if (!plan.adopts) return;
  for (const PlannedRank& rank : plan.ranks) ranks_.try_emplace(rank.index);
}

// Before Linux 5.3 there is only the socket.
void AdoptedRanks::joined(std::uint32_t index, pid_t pid, Callback on_exit) {
  Process& process = ranks_.at(index);
  process.pid = pid;
  if (Fd exit{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))}) {
    process.exit.emplace(loop_, std::move(exit)).when_readable(std::move(on_exit));
  }
}

void AdoptedRanks::left(std::uint32_t index) {
  ranks_.erase(index);
  report_if_all_gone();
}

void AdoptedRanks::set_deadline() {
  if (deadline_) return;
  deadline_.emplace(loop_).set(Reaper::grace_period, [this] {
    for (const auto& [index, process] : std::exchange(ranks_, {})) {
      if (process.pid > 0) ::kill(process.pid, SIGKILL);
    }
    report_if_all_gone();
  });
}

bool AdoptedRanks::await(Callback on_all_gone) {
  if (ranks_.empty()) return false;
  set_deadline();
  on_all_gone_ = std::move(on_all_gone);
  return true;
}

void AdoptedRanks::report_if_all_gone() {
  if (ranks_.empty() && on_all_gone_) std::exchange(on_all_gone_, {})();
}

}  // namespace shoal::runtime
