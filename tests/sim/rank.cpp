#include "rank.hpp"

namespace shoal::sim {

using namespace std::chrono_literals;
using Action = Step::Action;

Rank::Rank(Stage& stage, int rank, const engine::Core::Setup& setup)
    : stage_(stage),
      rank_(rank),
      steps_(stage.script.steps[rank]),
      network_(stage.wires, rank),
      core_(setup, network_, *this, gate_),
      engine_(core_) {
  gate_.enter();
}

void Rank::look_up(ProcessId process) { stage_.look_up(rank_, static_cast<int>(process.index)); }

void Rank::warn(std::string_view message) {
  require(message.find("SHOAL_RECV_POOL_MAX") != message.npos, "rank {}: {}", rank_, message);
  ++stage_.valve_warnings;
}

void Rank::end_job(std::string_view reason) { throw Failure(text("rank {}: {}", rank_, reason)); }

std::string Rank::standing() {
  std::string words = text("rank {}: step {} of {}", rank_, next_step_, steps_.size());
  if (!is_finishing()) {
    const Step& step = steps_[next_step_];
    const Exchange& exchange = stage_.script.exchanges[step.exchange];
    words += text(" (action {} on exchange {}, {} to {})", static_cast<int>(step.action),
                  step.exchange, exchange.from, exchange.to);
  }
  core_.for_each_peer([&](const engine::Peer& peer) {
    words += text("\n  to {}: link {}, credit {}, announced {}, queued {}, stored {}",
                  peer.id.index, static_cast<int>(peer.link.state), peer.out.credit_bytes,
                  peer.out.announced_count, !peer.out.queued.empty(), peer.account.stored_bytes);
  });
  return words;
}

// The program.

Instant Rank::program_due() const {
  if (has_left() || core_.waiter.has_sleepers()) return Instant::max();
  if (!is_finishing() && steps_[next_step_].from_outside) {
    const Step& step = steps_[next_step_];
    Ledger::Entry& entry = stage_.ledger[step.exchange];
    if (!(step.action == Action::wait_for_send ? entry.send : entry.receive).transfer.done()) {
      return Instant::max();
    }
  }
  return computing_until_;
}

void Rank::run_program() {
  if (program_due() > stage_.now) return;
  if (is_finishing()) {
    if (!try_to_finish()) wait_in_mpi();
  } else if (try_step(steps_[next_step_])) {
    ++next_step_;
    if (stage_.chance.one_in(20)) computing_until_ = stage_.now + stage_.chance.below(40) * 1ms;
  } else {
    wait_in_mpi();
  }
}

void Rank::wait_in_mpi() {
  if (stage_.chance.one_in(3)) {
    core_.waiter.prepare_to_sleep();
  } else {
    engine_.poll();
  }
}

engine::Peer* Rank::source_of(const Exchange& exchange) {
  if (exchange.wanted.source == engine::any_source) return nullptr;
  return &engine_.peer(id_of(exchange.from));
}

bool Rank::try_step(const Step& step) {
  const Exchange& exchange = stage_.script.exchanges[step.exchange];
  auto& [send, receive, probed] = stage_.ledger[step.exchange];
  switch (step.action) {
    case Action::send: {
      engine::Peer& to = engine_.peer(id_of(exchange.to));
      if (exchange.mode != engine::SendMode::standard ||
          !engine_.try_send(to, exchange.sent, send.buffer)) {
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

// Once all sends have ended, a contested receive either gets its message or never will.
bool Rank::try_to_finish() {
  if (!stage_.all_finishing) return false;
  if (phase_ == Phase::leaving) {
    if (core_.connector.has_left()) phase_ = Phase::left;
    return has_left();
  }
  for (int number = 0; number < std::ssize(stage_.script.exchanges); ++number) {
    Ledger::Entry& entry = stage_.ledger[number];
    if (stage_.script.exchanges[number].to != rank_) continue;
    if (entry.send.transfer.status.cancelled) engine_.cancel(entry.receive.transfer);
    if (!entry.receive.transfer.done()) return false;
  }
  core_.connector.begin_leaving();
  phase_ = Phase::leaving;
  return true;
}

// The control thread.

Instant Rank::control_thread_due() const {
  if (network_.has_event || more_to_do_ || !mail_.empty() || !detach_from_.empty()) return {};
  return std::min(alarm_, minding_ ? Instant::max() : next_look_);
}

void Rank::run_control_thread() {
  if (control_thread_due() > stage_.now) return;
  bool away = false;
  if (!minding_ && stage_.now >= next_look_) {
    next_look_ = stage_.now + engine::Core::away_time;
    away = std::exchange(seen_activity_, core_.waiter.activity()) == core_.waiter.activity();
  }
  if (!away && control_thread_due() > stage_.now) return;

  if (alarm_ <= stage_.now) alarm_ = Instant::max();
  if (!mail_.empty()) {
    core_.connector.learn(mail_.front());
    mail_.pop_front();
  }
  for (const int peer : std::exchange(detach_from_, {})) {
    core_.connector.detach(core_.peer(id_of(peer)));
  }
  more_to_do_ = core_.serve(away);
  minding_ = core_.is_minded();
}

}  // namespace shoal::sim
