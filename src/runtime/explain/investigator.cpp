#include "runtime/explain/investigator.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "runtime/coordinator/job.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto answer_patience = 2s;  // since the last rank that answered
// Certainty needs no time between two pulses. This keeps a short wait from looking like a hang.
constexpr auto time_between_pulses = 200ms;
constexpr auto time_to_testify = 100ms;
constexpr int collections_max = 20;

bool takes_questions(std::string_view state) { return state == "running" || state == "finishing"; }

std::string disturbance_in(const JobStatus& status) {
  if (std::string_view(status.state) != "running") return text("is {}", status.state);
  if (!status.operation.empty()) return text("is in an operation ({})", status.operation);
  return status.queued_operations > 0 ? "has an operation to do" : "";
}

bool may_be_stuck(const control::Pulse& pulse) {
  return pulse.asleep && pulse.hope == control::Hope::none;
}

}  // namespace

Investigator::Investigator(EventLoop& loop, Job& job, PlaceFinder& finder, Clock::duration period,
                           Send send, OnExplained on_deadlock)
    : job_(job),
      finder_(finder),
      period_(period),
      send_(std::move(send)),
      on_deadlock_(std::move(on_deadlock)),
      watch_timer_(loop),
      hearing_timer_(loop) {
  if (period_ != Clock::duration()) watch_timer_.set(period_, [this] { watch(); });
}

// Watching.

void Investigator::watch() {
  watch_timer_.set(period_, [this] { watch(); });
  if (is_hearing_) return;
  const JobStatus status = job_.status();
  if (!disturbance_in(status).empty()) return;
  const auto can_answer = [](const RankStatus& rank) {
    return rank.state && takes_questions(rank.state);
  };
  if (sentinel_ >= status.ranks.size() || !can_answer(status.ranks[sentinel_])) {
    sentinel_ = std::ranges::find_if(status.ranks, can_answer) - status.ranks.begin();
    sentinels_pulse_.reset();
  }
  if (sentinel_ == status.ranks.size()) return;
  send_(status.ranks[sentinel_].host, control::Question{sentinel_, 0, Depth::pulse});
}

void Investigator::hear_sentinel(const control::Pulse& pulse) {
  const bool is_unchanged = std::exchange(sentinels_pulse_, pulse) == pulse;
  if (is_unchanged && may_be_stuck(pulse) && told_ != std::pair(sentinel_, pulse.wakings)) {
    begin_hearing();
  }
}

void Investigator::hear(const control::StatementOf& report) {
  const control::Statement& statement = report.statement;
  if (statement.number == 0 && report.index == sentinel_ && !is_hearing_) {
    return hear_sentinel(statement.pulse);
  }
  const auto entry = evidence_.ranks.find(report.index);
  if (!after_answers_ || statement.number != question_ || entry == evidence_.ranks.end()) return;
  RankEvidence& rank = entry->second;
  if (depth_ == Depth::collect) {
    rank.testimonies = statement.testimonies;
    rank.attendance = statement.attendance;
    awaits_testimony_ |= statement.awaits_testimony;
  } else {
    (depth_ == Depth::pulse ? rank.before : rank.after) = statement.pulse;
  }
  awaited_.erase(report.index);
  await_answers();
}

// A hearing.

void Investigator::explain(OnExplained on_explained, Callback on_heard) {
  next_askers_.push_back({std::move(on_explained), std::move(on_heard)});
  if (!is_hearing_) begin_hearing();
}

void Investigator::take_stock() {
  const JobStatus status = job_.status();
  if (evidence_.disturbance.empty()) evidence_.disturbance = disturbance_in(status);
  for (std::uint32_t index = 0; index < status.ranks.size(); ++index) {
    const RankStatus& rank = status.ranks[index];
    if (!rank.state && !evidence_.ranks.contains(index)) continue;
    RankEvidence& known = evidence_.ranks[index];
    const bool was_there = !known.state.empty() && !known.has_ended();
    known.host = job_.roster().name_of(rank.host);
    known.state = rank.state ? rank.state : "exited";
    // The others may not have heard of that when they answered.
    if (was_there && known.has_ended()) evidence_.disturbance = "has a rank that has just ended";
  }
}

void Investigator::begin_hearing() {
  is_hearing_ = true;
  askers_ = std::exchange(next_askers_, {});
  evidence_.job = job_.roster().job;
  ask_all(Depth::pulse, [this] { after_first_pulses(); });
}

void Investigator::after_first_pulses() {
  for (const auto& [index, rank] : evidence_.ranks) {
    if (!askers_.empty()) break;
    if (rank.has_ended() || (rank.before && may_be_stuck(*rank.before))) continue;
    sentinel_ = index;
    sentinels_pulse_.reset();
    return rest();
  }
  hearing_timer_.set(time_between_pulses,
                     [this] { ask_all(Depth::open, [this] { after_second_pulses(); }); });
}

void Investigator::after_second_pulses() {
  take_stock();
  if (askers_.empty() && !evidence_.proves_deadlock()) return end_hearing();
  collect(collections_max);
}

void Investigator::collect(int tries_left) {
  awaits_testimony_ = false;
  hearing_timer_.set(time_to_testify, [this, tries_left] {
    ask_all(Depth::collect, [this, tries_left] {
      awaits_testimony_&& tries_left > 1 ? collect(tries_left - 1) : end_hearing();
    });
  });
}

void Investigator::end_hearing() {
  job_.send_all(control::Question{control::Question::all, ++question_, Depth::pulse});
  std::vector<Asker> askers = std::move(askers_);
  if (askers.empty() && evidence_.proves_deadlock() && sentinels_pulse_) {
    told_ = {sentinel_, sentinels_pulse_->wakings};
    askers.push_back({on_deadlock_, {}});
  }
  const auto evidence = std::make_shared<Evidence>(std::move(evidence_));
  rest();
  if (askers.empty()) return;
  for (const Asker& asker : askers) {
    if (asker.on_heard) asker.on_heard();
  }
  SourcePlaces wanted;
  for (const auto& [index, rank] : evidence->ranks) {
    for (const control::Testimony& testimony : rank.testimonies) wanted.want(testimony.stack);
  }
  finder_.find(std::move(wanted), [askers, evidence](const SourcePlaces& places) {
    const Explanation explanation(std::move(*evidence), places);
    for (const Asker& asker : askers) asker.on_explained(explanation);
  });
}

void Investigator::rest() {
  evidence_ = {};
  is_hearing_ = false;
  if (!next_askers_.empty()) begin_hearing();
}

// A rank that has let one question pass is not waited for again.
void Investigator::ask_all(Depth depth, Callback then) {
  if (depth != Depth::collect) take_stock();
  depth_ = depth;
  after_answers_ = std::move(then);
  awaited_.clear();
  for (const auto& [index, rank] : evidence_.ranks) {
    const bool has_answered = depth == Depth::pulse || rank.before || rank.after;
    if (takes_questions(rank.state) && has_answered) awaited_.insert(index);
  }
  job_.send_all(control::Question{control::Question::all, ++question_, depth});
  await_answers();
}

void Investigator::await_answers() {
  hearing_timer_.set(awaited_.empty() ? Clock::duration() : answer_patience,
                     [this] { std::exchange(after_answers_, {})(); });
}

}  // namespace shoal::runtime
