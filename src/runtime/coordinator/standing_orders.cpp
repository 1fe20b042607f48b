#include "runtime/coordinator/standing_orders.hpp"

#include <algorithm>
#include <csignal>

namespace shoal::runtime {

StandingOrders::StandingOrders(EventLoop& loop, Job& job, JobEffects& effects,
                               CheckpointSpec checkpoints, std::uint64_t move_seed)
    : job_(job),
      effects_(effects),
      checkpoints_(std::move(checkpoints)),
      period_(loop),
      move_seed_(move_seed),
      random_(move_seed),
      rest_(loop) {}

void StandingOrders::begin() {
  await_period();
  if (std::exchange(owes_stop_, false)) checkpoint_and_stop();
  paused_ = false;
  random_operation_ = 0;
  rest_.cancel();
  if (move_seed_ != 0) random_operation_ = job_.submit(last_request_ = random_request());
}

// The period runs from the end of the last one, so that a slow disk leaves the job time to work.
void StandingOrders::await_period() {
  if (!checkpoints_.period) return;
  period_.set(*checkpoints_.period, [this] {
    periodic_ = job_.submit(control::request::Checkpoint{checkpoints_.folder});
  });
}

void StandingOrders::checkpoint_and_stop() {
  if (stopping_ != 0) return;
  stopping_ = job_.submit(control::request::Checkpoint{checkpoints_.folder, true});
}

void StandingOrders::operation_ended(control::OperationId operation,
                                     const control::Outcome& outcome) {
  if (operation == random_operation_) return note_random_outcome(outcome);
  if (operation != periodic_ && operation != stopping_) return;
  if (!outcome.done() && job_.is_open()) {
    effects_.tell_user(text("no checkpoint was written, and the job goes on{}:{}",
                            operation == periodic_ ? " until the next is tried" : "",
                            cause_lines(outcome)));
  }
  if (operation == stopping_) {
    stopping_ = 0;
    owes_stop_ = job_.awaits_recovery();
  } else if (job_.is_open()) {
    await_period();
  }
}

void StandingOrders::note_random_outcome(const control::Outcome& outcome) {
  if (!outcome.done()) {
    refusals_ += job_.is_open();
    if (job_.is_open()) last_refusal_ = ", the last because:" + cause_lines(outcome);
  } else if (std::holds_alternative<control::request::Move>(last_request_)) {
    ++moves_;
    last_stall_us_ = outcome.stall_us;
  } else {
    paused_ = std::holds_alternative<control::request::Pause>(last_request_);
    pauses_ += paused_;
  }
  if (outcome.error == ErrorClass::other) {
    return rest_.set({}, [this, causes = cause_lines(outcome)] {
      job_.end(1, "an operation at random failed:" + causes, SIGTERM);
    });
  }
  if (!job_.is_open()) return;
  rest_.set(std::chrono::microseconds(paused_ ? 0 : random_rest_us()),
            [this] { random_operation_ = job_.submit(last_request_ = random_request()); });
}

// Rests grow with the time that the job has run, so that a short program is hit at many points, and
// a long or large one still ends.
std::uint64_t StandingOrders::random_rest_us() {
  const std::uint64_t longest_us = std::max<std::uint64_t>(256'000, 4 * last_stall_us_);
  const std::uint64_t rest_us = random_() % std::min(200 + rested_us_, longest_us);
  rested_us_ += rest_us;
  return rest_us;
}

// A short program would end during the first steps of a move, so most moves begin with a pause.
control::Request StandingOrders::random_request() {
  const Roster& roster = job_.roster();
  const bool just_paused = std::holds_alternative<control::request::Pause>(last_request_);
  const bool moves = random_operation_ != 0 && (just_paused || random_() % 3 == 0);
  if (roster.hosts.size() == 1 || !moves) {
    return paused_ ? control::Request{control::request::Resume{}} : control::request::Pause{};
  }
  const std::vector<std::uint32_t> ranks = roster.active_ranks();
  const std::uint32_t rank = ranks.empty() ? 0 : ranks[random_() % ranks.size()];
  const HostId source = roster.ranks[rank].host;
  const std::size_t target =
      (static_cast<std::size_t>(source) + 1 + random_() % (roster.hosts.size() - 1)) %
      roster.hosts.size();
  return control::request::Move{random_() % 4 == 0 ? roster.ranks_on(source) : std::vector{rank},
                                roster.hosts[target].spec.name};
}

void StandingOrders::report() const {
  if (move_seed_ == 0) return;
  effects_.tell_user(text("at random: {} moves, {} pauses, {} refused{}", moves_, pauses_,
                          refusals_, last_refusal_));
}

}  // namespace shoal::runtime
