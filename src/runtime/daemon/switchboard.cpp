#include "runtime/daemon/switchboard.hpp"

namespace shoal::runtime {

// Coming and going.

void Switchboard::join(std::uint32_t index, std::uint32_t pid, control::Admitted admission) {
  admission.self = {setup_.job, index};
  admission.paused = paused_;
  admission.widened |= widened_;
  members_.at(index).linked = true;
  if (!control::is_candidate(index)) link(index, admission);
  effects_.report(control::Joined{index, pid});
}

void Switchboard::promote(std::uint32_t candidate, std::uint32_t index,
                          control::Admitted admission) {
  admission.self = {setup_.job, index};
  members_[index] = members_.extract(candidate).mapped();
  if (members_[index].linked) link(index, admission);
}

void Switchboard::forget(std::uint32_t index) {
  depart(index);
  directory_.erase({setup_.job, index});
}

void Switchboard::arrive(std::uint32_t index, const control::Arrived& arrival) {
  link(index, arrival);
}

void Switchboard::link(std::uint32_t index, const control::ToRank& first) {
  members_[index].linked = true;
  tell(index, first);
  for (const control::Location& loss : losses_) tell(index, loss);
}

// Those who wait for the rank's next address must now hear it from the coordinator.
void Switchboard::depart(std::uint32_t index) {
  const ProcessId process{setup_.job, index};
  members_.erase(index);
  directory_.withdraw(process);
  for (const std::uint32_t asker : directory_.take_askers(process)) {
    hear(asker, control::Lookup{process});
  }
}

bool Switchboard::is_present(std::uint32_t index) const {
  const auto member = members_.find(index);
  return member != members_.end() && member->second.linked && !member->second.said_farewell &&
         !control::is_candidate(index);
}

// From ranks.

void Switchboard::serve(std::uint32_t index, const control::FromRank& message) {
  std::visit([&](const auto& what) { hear(index, what); }, message);
}

void Switchboard::hear(std::uint32_t index, const control::Join&) {
  tell(index, control::Refused{false, text("rank {} has joined already", index)});
}

void Switchboard::hear(std::uint32_t index, const control::Publish& message) {
  const control::Location& entry = directory_.publish(
      {{setup_.job, index}, control::Fate::running, message.epoch, setup_.host, message.address});
  answer_askers(entry);
  effects_.report(entry);
}

void Switchboard::hear(std::uint32_t index, const control::Withdraw&) {
  directory_.withdraw({setup_.job, index});
  effects_.report(control::Withdrawn{index});
}

void Switchboard::hear(std::uint32_t index, const control::Lookup& message) {
  const ProcessId process = message.process;
  if (const control::Location* known = directory_.find(process)) return tell(index, *known);
  const bool local = process.job == setup_.job && members_.contains(process.index);
  if (directory_.await(process, index) && !local) effects_.report(message);
}

void Switchboard::hear(std::uint32_t index, const control::Finishing&) {
  effects_.report(control::BeganFinishing{index});
}

void Switchboard::hear(std::uint32_t index, const control::Finalize&) {
  members_.at(index).said_farewell = true;
  answer_askers(directory_.end({setup_.job, index}, setup_.host, control::Fate::finalized));
  effects_.report(control::Finalized{index});
}

void Switchboard::hear(std::uint32_t index, const control::Abort& message) {
  members_.at(index).said_farewell = true;
  effects_.report(control::Aborted{index, message});
}

void Switchboard::hear(std::uint32_t index, const control::Petition& message) {
  effects_.report(control::Petitioned{index, message});
}

void Switchboard::hear(std::uint32_t index, const control::StepDone& message) {
  effects_.report(control::StepDoneBy{index, message});
}

void Switchboard::hear(std::uint32_t index, const control::Standing& message) {
  effects_.report(control::StandingOf{index, message});
}

void Switchboard::hear(std::uint32_t index, const control::Statement& message) {
  effects_.report(control::StatementOf{index, message});
}

void Switchboard::hear(std::uint32_t index, const control::Crash& message) {
  effects_.report(control::CrashOf{index, message});
}

void Switchboard::hear(std::uint32_t index, const control::Trace& message) {
  effects_.report(control::TraceOf{index, message});
}

void Switchboard::hear(std::uint32_t, const control::Watch& message) { effects_.report(message); }

// From the coordinator.

void Switchboard::obey(const control::Location& location) {
  if (location.fate != control::Fate::lost) return answer_askers(location);
  if (location.process.job != setup_.job) {
    directory_.take_askers(location.process);
    return tell_all(location);
  }
  const control::Location* known = directory_.find(location.process);
  if (known && known->fate == control::Fate::lost) return;
  directory_.end(location.process, location.host, control::Fate::lost);
  if (!setup_.survives_failures) return answer_askers(location);
  directory_.take_askers(location.process);
  losses_.push_back(location);
  tell_all(location);
}

void Switchboard::obey(const control::Release& order) { tell(order.index, control::Released{}); }

void Switchboard::obey(const control::VerdictFor& order) { tell(order.index, order.verdict); }

void Switchboard::obey(const control::Question& order) {
  if (order.index == control::Question::all) return tell_all(order);
  if (is_present(order.index)) tell(order.index, order);
}

void Switchboard::obey(const control::LetFinish& order) {
  for (const std::uint32_t index : order.indices) {
    if (!is_present(index)) continue;
    members_.at(index).leaving = true;
    tell(index, control::AllFinishing{});
  }
}

void Switchboard::relieve(std::uint32_t index) {
  members_.at(index).said_farewell = true;
  tell(index, control::Released{});
}

void Switchboard::obey(const control::StepFor& order) {
  using control::step::Kind;
  if (order.index != control::StepFor::all) return pass_step(order.index, order.step);
  const Kind kind = order.step.kind();
  if (kind == Kind::pause || kind == Kind::resume) paused_ = kind == Kind::pause;
  widened_ |= kind == Kind::widen;
  for (const auto& [index, member] : members_) {
    if (!control::is_candidate(index)) pass_step(index, order.step);
  }
}

// Silence on an image's steps would pass for success.
void Switchboard::pass_step(std::uint32_t index, const control::Step& step) {
  using control::step::Kind;
  if (control::is_candidate(index)) return tell(index, step);
  if (is_present(index) && !members_.at(index).leaving) return effects_.tell(index, step);
  control::StepDone done{step.operation, step.kind()};
  if ((done.kind >= Kind::offer && done.kind <= Kind::freeze) || done.kind >= Kind::handover) {
    done.failures = {"has ended"};
  }
  hear(index, done);
}

// To ranks.

void Switchboard::answer_askers(const control::Location& location) {
  for (const std::uint32_t asker : directory_.take_askers(location.process)) tell(asker, location);
}

void Switchboard::tell_all(const control::ToRank& message) {
  for (const auto& [index, member] : members_) {
    if (is_present(index)) effects_.tell(index, message);
  }
}

void Switchboard::tell(std::uint32_t index, const control::ToRank& message) {
  const auto member = members_.find(index);
  if (member != members_.end() && member->second.linked) effects_.tell(index, message);
}

}  // namespace shoal::runtime
