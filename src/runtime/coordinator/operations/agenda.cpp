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

void Agenda::advance() {
  for (;;) {
    if (running_) {
      running_->advance();
      if (!running_->over()) break;
      wind_up();
    } else if (const char* const reason = owner_.closed_because(); queue_.empty()) {
      return;
    } else {
      Entry entry = std::move(queue_.front());
      queue_.pop_front();
      petitioner_ = entry.petitioner;
      if (reason) {
        answer(entry.id, {ErrorClass::unsupported_operation, {reason}});
      } else {
        begin(std::move(entry));
      }
    }
  }
  if (running_->deadline() < timer_ || timer_ <= effects_.now()) {
    effects_.set_timer(timer_ = running_->deadline());
  }
}

void Agenda::begin(Entry entry) {
  submitted_ = true;
  running_ = std::visit(
      [&]<class Request>(Request& request) {
        if constexpr (std::is_same_v<Request, control::request::Checkpoint>) {
          return make_checkpoint(context(entry.id), std::move(request), entry.petitioner);
        } else {
          return make_operation(context(entry.id), std::move(request));
        }
      },
      entry.request);
}

void Agenda::wind_up() {
  const std::unique_ptr<Operation> over = std::move(running_);
  const control::Outcome& outcome = over->outcome();
  if (over->event()) effects_.happened(*over->event());
  if (std::exchange(submitted_, false)) {
    if (!outcome.done()) {
      effects_.happened({outcome.error == ErrorClass::other ? "failed" : "refused",
                         text("{}: {}", over->name(), outcome.causes.front())});
    }
    answer(over->id(), outcome);
  }
  owner_.conclude(*over);
  if (over->sequel() == Operation::Sequel::replan && !owner_.closed_because()) {
    running_ = make_replan(context(++last_id_));
  }
}

void Agenda::answer(control::OperationId id, const control::Outcome& outcome) {
  const std::optional<Petitioner> petitioner = std::exchange(petitioner_, {});
  if (!petitioner) return effects_.operation_ended(id, outcome);
  const Roster::Rank& rank = roster_.ranks[petitioner->index];
  if (rank.ended() || !roster_.host(rank.host).reachable()) return;
  effects_.send(rank.host, control::VerdictFor{petitioner->index, {petitioner->ticket, outcome}});
}

}  // namespace shoal::runtime
