// Waits for this process's descendants, and ends them.
//
// The process becomes a subreaper, so whatever a rank starts stays below it however it detaches.
#pragma once

#include <sys/types.h>

#include <unordered_map>

#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

class Reaper {
 public:
  using OnExit = std::function<void(pid_t pid, int wait_status)>;
  static constexpr std::chrono::seconds grace_period{3};

  // `on_all_gone` runs once, after end().
  Reaper(EventLoop& loop, OnExit on_exit, Callback on_all_gone);

  // A child that leads a process group. Only these are reported to `on_exit`.
  void adopt(pid_t leader) { leaders_[leader] = true; }
  // The same, but signal_groups() passes it over until it is adopted.
  void watch(pid_t leader) { leaders_[leader] = false; }
  // It is reaped in silence.
  void disown(pid_t leader) { leaders_.erase(leader); }
  // Kills and disowns it, unless it has been reaped.
  void dismiss(pid_t leader);
  // Kills its group, and still reports its exit.
  void kill(pid_t leader) const;
  void signal_groups(int signal) const;

  // Sends `signal` to every descendant, then SIGTERM, then SIGKILL, with a grace period between
  // them. A later call can only hurry that. With 0 the first step is a short wait, and processes
  // that have made a session of their own are left running.
  void end(int signal);
  // For a child that may have exited before this object was made.
  void reap();

 private:
  enum class Stage { running, lingering, interrupted, terminated, killed, over };

  void enter(Stage stage, int signal);
  void escalate();
  bool signal_all(int signal) const;
  void finish();

  OnExit on_exit_;
  Callback on_all_gone_;
  Timer timer_;
  // Not yet reaped, so their ids are still theirs. True for those that are adopted.
  std::unordered_map<pid_t, bool> leaders_;
  Stage stage_ = Stage::running;
  bool spare_detached_ = false;
};

}  // namespace shoal::runtime
