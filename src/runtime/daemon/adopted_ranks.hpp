// A host's ranks that ran before its daemon did. They are not its children, so it learns of their
// end by other means, and never learns their exit status.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>

#include "runtime/host_plan.hpp"
#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

class AdoptedRanks {
 public:
  AdoptedRanks(EventLoop& loop, const HostPlan& plan);

  // Until it has left.
  bool contains(std::uint32_t index) const { return ranks_.contains(index); }
  // `on_exit` is for a rank whose socket stays open, in a child that it has forked.
  void joined(std::uint32_t index, pid_t pid, Callback on_exit);
  void left(std::uint32_t index);

  // Kills those that have not left after a grace period.
  void set_deadline();
  // False if all have left. Otherwise `on_all_gone` runs when they have.
  bool await(Callback on_all_gone);

 private:
  struct Process {
    pid_t pid = 0;  // 0 before it joins, or if it is in a pid namespace that we cannot see
    std::optional<Descriptor> exit;
  };

  void report_if_all_gone();

  EventLoop& loop_;
  std::map<std::uint32_t, Process> ranks_;
  std::optional<Timer> deadline_;
  Callback on_all_gone_;
};

}  // namespace shoal::runtime
