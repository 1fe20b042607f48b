#include "runtime/coordinator/operations/operation.hpp"

#include <algorithm>

namespace shoal::runtime {
namespace {

constexpr std::size_t causes_max = 32;

}  // namespace

Operation::Operation(const Context& context)
    : id_(context.id),
      roster_(context.roster),
      settings_(context.settings),
      effects_(context.effects),
      owner_(context.owner),
      petitioner_(context.petitioner) {}

void Operation::advance() {
  while (!over_) {
    if (is_held_up_ && !is_held_up_()) is_held_up_ = nullptr;
    const bool stage_over = acted_ && (!stage_name_ || (!is_held_up_ && stage_is_done()));
    if (may_undo_ && !outcome_.done() && (hurry_ || stage_over)) {
      may_undo_ = false;
      is_held_up_ = nullptr;
      undo();
    } else if (stage_over) {
      next();
    } else if (effects_.now() < due_) {
      return;
    } else if (!std::exchange(acted_, true)) {
      allow(settings_.operation_timeout);
      act();
    } else {
      is_held_up_ = nullptr;
      time_out();
    }
  }
}

void Operation::enter(const char* stage_name) {
  stage_name_ = stage_name;
  awaited_.clear();
  awaited_kind_.reset();
  rank_error_ = ErrorClass::other;
  acted_ = false;
  allow(settings_.step_delay);
  effects_.operation_advanced(id_, stage_name, bytes_so_far_);
}

void Operation::finish(std::optional<Event> event, Sequel sequel) {
  if (std::exchange(over_, true)) return;
  if (causes_left_out_ > 0) outcome_.causes.push_back(text("and {} more", causes_left_out_));
  event_ = std::move(event);
  sequel_ = sequel;
}

void Operation::cancel() {
  blame(ErrorClass::unsupported_operation, "the job is ending");
  finish();
}

void Operation::time_out() {
  fail(ErrorClass::other, text("no answer for {} within {} s, at the step '{}'",
                               rank_list({awaited_.begin(), awaited_.end()}),
                               settings_.operation_timeout.count(), stage_name_));
  awaited_.clear();
}

void Operation::blame(ErrorClass error, const std::string& cause) {
  if (outcome_.done()) outcome_.error = error;
  if (outcome_.causes.size() >= causes_max) {
    ++causes_left_out_;
  } else if (std::ranges::find(outcome_.causes, cause) == outcome_.causes.end()) {
    outcome_.causes.push_back(cause);
  }
}

void Operation::fail(ErrorClass error, const std::string& cause) {
  blame(error, cause);
  hurry_ = true;
}

void Operation::allow(Duration time) { due_ = effects_.now() + time; }

void Operation::note_progress(std::uint32_t index, std::uint64_t bytes) {
  bytes_so_far_ += bytes - std::exchange(bytes_by_rank_[index], bytes);
  if (!acted_) return;
  allow(settings_.operation_timeout);
  effects_.operation_advanced(id_, stage_name_, bytes_so_far_);
}

void Operation::on_step_done(std::uint32_t index, const control::StepDone& done) {
  // A Freeze is answered only if it fails.
  const bool expected = done.kind == awaited_kind_ && awaited_.erase(index) > 0;
  if (!expected && (done.kind != control::step::Kind::freeze || !may_undo_)) return;
  for (const std::string& failure : done.failures) {
    const std::string who =
        control::is_candidate(index) ? "the new process" : text("rank {}", index);
    blame(rank_error_, text("{} {}", who, printable(failure)));
    hurry_ |= done.kind != control::step::Kind::offer;
  }
  if (expected) take(index, done);
}

void Operation::await_steps(const std::vector<std::uint32_t>& ranks, control::step::Kind kind) {
  awaited_kind_ = kind;
  for (const std::uint32_t index : ranks) {
    if (control::is_candidate(index) || !roster_.ranks[index].ended()) awaited_.insert(index);
  }
}

void Operation::step_all(decltype(control::Step::what) what) {
  const control::StepFor step{control::StepFor::all, {id_, std::move(what)}};
  await_steps(roster_.all_ranks(), step.step.kind());
  owner_.send_all(step);
}

void Operation::step_each(const std::vector<std::uint32_t>& ranks,
                          const decltype(control::Step::what)& what) {
  const control::Step step{id_, what};
  await_steps(ranks, step.kind());
  for (const std::uint32_t index : awaited_) {
    effects_.send(roster_.ranks[index].host, control::StepFor{index, step});
  }
}

void Operation::order(HostId host, std::uint32_t index,
                      decltype(control::TransitOrder::what) what) {
  if (!roster_.host(host).reachable()) return;
  effects_.send(host, control::TransitOrder{id_, index, std::move(what)});
}

bool Operation::is_absent(std::uint32_t index) const {
  return !roster_.ranks[index].joined && !roster_.ranks[index].ended();
}

std::vector<std::uint32_t> Operation::absent(const std::vector<std::uint32_t>& ranks) const {
  std::vector<std::uint32_t> found;
  for (const std::uint32_t index : ranks) {
    if (is_absent(index)) found.push_back(index);
  }
  return found;
}

bool Operation::can_begin_with(const std::vector<std::uint32_t>& ranks) const {
  const auto is_shut = [this] { return !roster_.started || !roster_.leaving.empty(); };
  if (!is_shut()) return none_is(ranks, [this](std::uint32_t index) { return is_absent(index); });
  is_held_up_ = is_shut;
  return false;
}

void Operation::fail_for_absentees(const std::vector<std::uint32_t>& ranks) {
  const std::vector<std::uint32_t> late = absent(ranks);
  if (roster_.started && late.empty()) {
    return fail(ErrorClass::unsupported_operation,
                "still on the way out of the job: " +
                    rank_list({roster_.leaving.begin(), roster_.leaving.end()}));
  }
  fail(ErrorClass::unsupported_operation,
       !roster_.started
           ? "the job has not started yet"
           : text("{} {} not called MPI_Init", rank_list(late), late.size() == 1 ? "has" : "have"));
}

}  // namespace shoal::runtime
