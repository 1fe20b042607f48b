// Questions the ranks: when somebody asks why, and by itself when the job may be deadlocked.
//
// A deadlock needs every rank, so between hearings it watches only one: the last that was seen to
// be busy. All are asked only when that one has slept through a whole period.
#pragma once

#include <set>

#include "control/daemon_messages.hpp"
#include "runtime/explain/explanation.hpp"

namespace shoal::runtime {

class Job;

class Investigator {
 public:
  using OnExplained = std::function<void(const Explanation& explanation)>;
  using Send = std::function<void(HostId host, const control::Order& order)>;

  // With a `period` of 0 it takes no look by itself. `on_deadlock` runs once for each.
  Investigator(EventLoop& loop, Job& job, PlaceFinder& finder, Clock::duration period, Send send,
               OnExplained on_deadlock);

  // Both call back from the loop. The ranks are no longer needed when `on_heard` runs.
  void explain(OnExplained on_explained, Callback on_heard = {});
  void hear(const control::StatementOf& report);
  // The job begins another run.
  void forget_deadlock() { told_.reset(); }

 private:
  using Depth = control::Question::Depth;
  struct Asker {
    OnExplained on_explained;
    Callback on_heard;
  };

  void watch();
  void hear_sentinel(const control::Pulse& pulse);
  void take_stock();
  void begin_hearing();
  void after_first_pulses();
  void after_second_pulses();
  void collect(int tries_left);
  void end_hearing();
  void rest();
  void ask_all(Depth depth, Callback then);
  void await_answers();

  Job& job_;
  PlaceFinder& finder_;
  const Clock::duration period_;
  const Send send_;
  const OnExplained on_deadlock_;

  Timer watch_timer_;
  std::uint32_t sentinel_ = 0;
  std::optional<control::Pulse> sentinels_pulse_;
  // The sentinel and its wakings, when the last deadlock was told.
  std::optional<std::pair<std::uint32_t, std::uint32_t>> told_;

  Timer hearing_timer_;
  bool is_hearing_ = false;
  std::vector<Asker> askers_;  // none, if the hearing is its own idea
  std::vector<Asker> next_askers_;
  Evidence evidence_;
  std::uint64_t question_ = 0;  // a sentinel's has the number 0
  Depth depth_ = Depth::pulse;
  std::set<std::uint32_t> awaited_;
  bool awaits_testimony_ = false;
  Callback after_answers_;
};

}  // namespace shoal::runtime
