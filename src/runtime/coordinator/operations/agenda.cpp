#include "runtime/coordinator/operations/agenda.hpp"

namespace shoal::runtime {

control::OperationId Agenda::submit(control::Request request,
                                    std::optional<Petitioner> petitioner) {
  queue_.push_back({++last_id_, std::move(request), petitioner});
  effects_.set_timer(timer_ = effects_.now());
  return last_id_;
}

void Agenda::begin_with_restart(const SavedJob& saved) {
  running_ = make_restart(context(++last_id_), saved);
}

void Agenda::submit_own(control::Request request, std::string complaint) {
  submit(std::move(request), {});
  queue_.back().complaint = std::move(complaint);
}

void Agenda::advance() {
  for (;;) {
    if (running_) {
      running_->advance();
      if (!running_->over()) break;
      wind_up();
      continue;
    }
    const char* const reason = owner_.closed_because();
    if (!reason && roster_.started && roster_.standbys_missing > 0) {
      running_ = make_reserve(context(++last_id_));
      continue;
    }
    if (queue_.empty()) return;
    current_ = std::move(queue_.front());
    queue_.pop_front();
    if (reason) {
      answer({ErrorClass::unsupported_operation, {reason}});
    } else {
      begin(std::move(current_->request));
    }
  }
  if (running_->deadline() < timer_ || timer_ <= effects_.now()) {
    effects_.set_timer(timer_ = running_->deadline());
  }
}

void Agenda::begin(control::Request request) {
  Operation::Context its_context = context(current_->id);
  its_context.petitioner = current_->petitioner;
  running_ =
      std::visit([&](auto& what) { return make_operation(its_context, std::move(what)); }, request);
}

void Agenda::wind_up() {
  const std::unique_ptr<Operation> over = std::move(running_);
  const control::Outcome& outcome = over->outcome();
  if (over->event()) effects_.happened(*over->event());
  if (std::optional<control::Request> rest = over->remainder(); rest && outcome.done()) {
    owner_.conclude(*over);
    current_->leavers = outcome.leavers;
    current_->request = std::move(*rest);
    return queue_.push_front(*std::exchange(current_, {}));
  }
  if (current_) {
    if (!outcome.done()) {
      effects_.happened({outcome.error == ErrorClass::other ? "failed" : "refused",
                         text("{}: {}", over->name(), outcome.causes.front())});
    }
    answer(outcome);
  }
  owner_.conclude(*over);
  if (over->sequel() == Operation::Sequel::replan && !owner_.closed_because()) {
    running_ = make_replan(context(++last_id_));
  }
}

void Agenda::answer(control::Outcome outcome) {
  Entry entry = std::exchange(current_, {}).value();
  if (!entry.leavers.empty()) outcome.leavers = std::move(entry.leavers);
  if (entry.petitioner) return owner_.answer(*entry.petitioner, outcome);
  if (entry.complaint.empty()) return effects_.operation_ended(entry.id, outcome);
  if (outcome.done() || owner_.closed_because()) return;
  effects_.tell_user(entry.complaint + ':' + cause_lines(outcome));
}

}  // namespace shoal::runtime
