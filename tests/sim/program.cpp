#include "program.hpp"

#include "base/words.hpp"
#include "engine/legacy.hpp"

namespace shoal::sim {

using namespace std::chrono_literals;
using Action = Step::Action;

const std::vector<Step> nothing_to_do;
const std::vector<int> nothing_to_get;

Program::Program(World& world, int rank, engine::Core& core, rank::Participant& participant,
                 Report report, std::function<void()> ring)
    : world_(world),
      rank_(rank),
      steps_(rank < world.size ? world.script.steps[rank] : nothing_to_do),
      incoming_(rank < world.size ? world.script.incoming[rank] : nothing_to_get),
      core_(core),
      engine_(core),
      participant_(participant),
      report_(std::move(report)),
      ring_(std::move(ring)) {}

std::string Program::standing() const {
  std::string words =
      text("phase {}, step {} of {}", static_cast<int>(phase_), next_step_, steps_.size());
  if (awaits_verdict_) words += ", awaits a verdict";
  if (next_step_ == steps_.size()) return words;
  const Step& step = steps_[next_step_];
  const Exchange& exchange = world_.script.exchanges[step.exchange];
  return words + text(" (action {} on exchange {}, {} to {})", static_cast<int>(step.action),
                      step.exchange, exchange.from, exchange.to);
}

bool Program::can_petition() const { return is_working() && !awaits_verdict_ && state_.empty(); }

void Program::petition(control::Wish wish) {
  if (!can_petition()) return;
  awaits_verdict_ = true;
  report_(control::Petition{++last_ticket_, std::move(wish)});
}

void Program::take_over(std::string_view state) {
  next_step_ = parse_number(state.substr(0, state.find(' ')), 0, steps_.size());
  require(state.ends_with(" and no more"), "rank {} took over half a state", rank_);
  world_.note("ranks taken over");
}

// In a resize or a replacement.
// The engine lets a receive from a rank that has finalized pass. The binding refuses its request.
bool Program::has_posted_receive() const {
  return std::ranges::any_of(incoming_, [&](int number) {
    return world_.ledger[number].receive.transfer.stage == engine::Transfer::Stage::posted;
  });
}

bool Program::can_take_part() const {
  if (!can_petition()) return false;
  return resize_on_offer_ || (participant_.wants_handover() &&
                              !engine::unfinished_business(core_) && !has_posted_receive());
}

bool Program::take_part() {
  if (!state_.empty() && participant_.is_handing_over()) {
    wait_in_mpi();
    return true;
  }
  state_.clear();
  if (participant_.wants_handover() && world_.mishap("handovers refused")) {
    participant_.hand_over({"has an obstacle"});
    ring_();
  }
  if (!can_take_part()) return false;
  if (std::exchange(resize_on_offer_, false)) {
    petition(control::resizing::Claim{});
    return claiming_ = true;
  }
  state_ = text("{} steps are done, and no more", next_step_);
  if (core_.receiver.message_count() > 0) world_.note("handovers with unmatched messages");
  participant_.hand_over({});
  ring_();
  return true;
}

void Program::hear(const control::ToRank& message) {
  if (const auto* verdict = std::get_if<control::Verdict>(&message)) {
    require(std::exchange(awaits_verdict_, false) && verdict->ticket == last_ticket_,
            "rank {} got a verdict that it did not wait for", rank_);
    world_.note("verdicts");
    if (std::exchange(claiming_, false) && verdict->outcome.done()) {
      petition(control::resizing::Done{});
    }
  } else if (std::holds_alternative<control::AllFinishing>(message)) {
    require(phase_ == Phase::finishing || world_.doomed[rank_], "rank {} was not finishing", rank_);
    if (phase_ == Phase::finishing) phase_ = Phase::draining;
  } else if (std::holds_alternative<control::Released>(message)) {
    phase_ = Phase::ended;
  }
  engine_.notify();
}

void Program::on_restart() {
  awaits_verdict_ = claiming_ = false;
  if (!is_working()) report_(control::Finishing{});
  engine_.notify();
}

Instant Program::due() const {
  if (has_ended() || core_.waiter.has_sleepers()) return Instant::max();
  return state_.empty() && waits_outside_mpi() && !can_take_part() ? Instant::max()
                                                                   : computing_until_;
}

// Where ranks leave the job one by one, each first sees to it that it is not needed any more.
bool Program::waits_outside_mpi() const {
  const std::vector<Exchange>& exchanges = world_.script.exchanges;
  if (next_step_ == world_.steps_allowed) return true;
  if (next_step_ == steps_.size()) {
    if (!world_.conditions.reshapes || !is_working()) return false;
    for (const int number : incoming_) {
      const Ledger::Entry& entry = world_.ledger[number];
      if (!entry.receive.transfer.done() && !entry.send.transfer.status.cancelled) return true;
    }
    return world_.born() < world_.size;
  }
  const Step& step = steps_[next_step_];
  if (step.action == Action::send) return exchanges[step.exchange].to >= world_.born();
  const Ledger::Entry& entry = world_.ledger[step.exchange];
  return step.from_outside &&
         !(step.action == Action::wait_for_send ? entry.send : entry.receive).transfer.done();
}

void Program::take_turn() {
  const Instant now = world_.post.now;
  if (due() > now || take_part() || waits_outside_mpi()) return;
  if (next_step_ == steps_.size()) {
    if (!try_to_finish()) wait_in_mpi();
  } else if (try_step(steps_[next_step_])) {
    ++next_step_;
    if (world_.chance.one_in(20)) computing_until_ = now + world_.chance.below(40) * 1ms;
  } else {
    wait_in_mpi();
  }
}

void Program::wait_in_mpi() {
  if (world_.chance.one_in(3)) {
    core_.waiter.prepare_to_sleep();
  } else {
    engine_.poll();
  }
}

engine::Peer& Program::peer(int rank) {
  return mpi_ ? mpi_->instance.world->peer(rank) : engine_.peer(id_of(rank));
}

engine::Peer* Program::source_of(const Exchange& exchange) {
  if (exchange.wanted.source == engine::any_source) return nullptr;
  return &peer(exchange.from);
}

bool Program::try_step(const Step& step) {
  const Exchange& exchange = world_.script.exchanges[step.exchange];
  auto& [send, receive, probed] = world_.ledger[step.exchange];
  switch (step.action) {
    case Action::send: {
      engine::Peer& to = peer(exchange.to);
      if (exchange.mode != engine::SendMode::standard ||
          !engine::Engine::try_send(to, exchange.sent, send.buffer)) {
        engine_.send(send.transfer, to, exchange.sent, send.buffer, exchange.mode);
      }
      return true;
    }
    case Action::probe_and_receive:
    case Action::claim_and_receive:
      probed = engine_.probe(source_of(exchange), exchange.wanted);
      if (!probed) return false;
      if (step.action == Action::claim_and_receive && probed->error == ErrorClass::success) {
        engine_.receive_claimed(receive.transfer, engine_.claim(exchange.wanted), receive.buffer);
        return true;
      }
      [[fallthrough]];
    case Action::receive:
      engine_.receive(receive.transfer, source_of(exchange), exchange.wanted, receive.buffer);
      return true;
    case Action::cancel_send: engine_.cancel(send.transfer); return true;
    case Action::wait_for_send: return send.transfer.done();
    case Action::wait_for_receive: return receive.transfer.done();
  }
  return false;
}

bool Program::try_to_finish() {
  if (phase_ == Phase::working && !awaits_verdict_) {
    report_(control::Finishing{});
    phase_ = Phase::finishing;
  } else if (phase_ == Phase::draining && participant_.is_idle() && has_received_all()) {
    core_.connector.begin_leaving();
    phase_ = Phase::leaving;
  } else if (phase_ == Phase::leaving && core_.connector.has_left()) {
    participant_.end();
    report_(control::Finalize{});
    phase_ = Phase::finalized;
  } else {
    return false;
  }
  return true;
}

// Once all sends have ended, a contested receive either gets its message or never will.
bool Program::has_received_all() {
  for (const int number : incoming_) {
    Ledger::Entry& entry = world_.ledger[number];
    if (entry.send.transfer.status.cancelled) engine_.cancel(entry.receive.transfer);
    if (!entry.receive.transfer.done()) return false;
  }
  return true;
}

}  // namespace shoal::sim
