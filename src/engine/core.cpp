#include "engine/core.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>

#include "engine/gate.hpp"

namespace shoal::engine {
namespace {

using namespace std::chrono_literals;

// The longest that a frame is held back when the program does not call MPI again.
constexpr Duration hold_time_max = 500us;
// Far longer than a store takes to leave another core's store buffer. See Network::arm.
constexpr Duration second_look_delay = 1ms;
// Then the control thread attends to its other duties.
constexpr int rounds_per_turn = 256;
// Less is not worth a walk over the program's heap.
constexpr Count bytes_worth_trimming = 4 << 20;

// A sender says only once that it is stalled.
bool is_under_way(const Peer& peer) {
  return !peer.in.note.empty() || peer.out.is_sending() || peer.in.posted_receives > 0 ||
         !peer.in.pulling.empty() || peer.ListNode<Stalled>::linked();
}

}  // namespace

Core::Core(const Setup& setup, transport::Network& host_network, Surroundings& process, Gate& gate)
    : network(host_network),
      surroundings(process),
      tuning(setup.tuning),
      whole_frame_bytes_max(
          std::min<Count>(transport::Channel::whole_body_bytes_max, tuning.eager_bytes_max)),
      sender(*this),
      flow(*this, tuning, static_cast<Count>(setup.settings.pool_bytes_max)),
      receiver(*this, setup.settings),
      connector(*this, setup.self),
      waiter(*this, gate, setup.crowding),
      gate_(gate) {
  network.borrow_from(&receiver.pool());
  nobody.link.state = Link::State::lost;
  nobody.loss = ErrorClass::revoked;
}

// A message that was still arriving is in no list of the receiver's.
Core::~Core() {
  network.borrow_from(nullptr);
  for_each_peer([&](Peer& record) { receiver.drop_partial_message(record); });
}

Peer& Core::peer(ProcessId id) {
  std::unique_ptr<Peer>& record = peers_[id];
  if (record) return *record;
  record = std::make_unique<Peer>(*this, id);
  if (!connector.self().key_for(id.job)) record->link.state = Link::State::lost;
  return *record;
}

void Core::forget_idle_peers() {
  std::erase_if(peers_, [&](const auto& entry) {
    Peer& record = *entry.second;
    const bool is_silent = record.link.state == Link::State::lost
                               ? !connector.self().key_for(record.id.job)
                               : record.link.is_gone() || record.link.state == Link::State::idle;
    if (!is_silent || record.holders > 0 || record.in.messages > 0 || is_under_way(record) ||
        sender.has_output(record)) {
      return false;
    }
    sender.abandon(record);
    List<Peer, Timed>::remove(record);
    flow.close_account(record);
    return true;
  });
}

bool Core::run_observers() {
  while (!finished_.empty()) {
    Transfer& transfer = finished_.pop_front();
    transfer.stage = Transfer::Stage::done;
    if (transfer.observer) transfer.observer->transfer_done(transfer);
  }
  return true;
}

bool Core::serve(bool program_away) {
  const Instant now = surroundings.now();
  const bool alarm_rang = alarm_ <= now;
  if (alarm_rang) {
    alarm_ = Instant::max();
    flush_due_ = false;
  }
  network.collect_events();
  serve_by(connector.serve(now));
  if (alarm_rang) {
    check_valve(now);
    check_memory(now);
  }

  for (int round = 0; round < rounds_per_turn; ++round) {
    if (!progress(transport::Effort::thorough) && !((program_away || minded_) && start_minding()))
      return false;
    // The program will go on with it, or else be found away again.
    if (gate_.program_waits() && !minded_) return false;
    if (gate_.program_waits()) break;
  }
  return program_away || minded_;
}

void Core::check_valve(Instant now) {
  const std::uint32_t activity = waiter.activity();
  if (now - valve_check_ >= tuning.valve_period_mutual / 2) {
    const bool polled = std::exchange(activity_at_valve_check_, activity) != activity;
    valve_check_ = now;
    // A program that waits through a pause is not stuck.
    serve_by(flow.run_valve(now, (polled || waiter.has_sleepers()) && !connector.is_held()));
  } else if (flow.has_hungry_peers()) {
    serve_by(valve_check_ + tuning.valve_period_mutual);
  }
}

void Core::check_memory(Instant now) {
  if (now >= memory_check_) {
    if (const Count surplus = memory_.end_period(held_bytes()); surplus > 0) {
      flow.close_valve_if_drained();
      receiver.give_back_memory();
      if (surplus >= bytes_worth_trimming) ::malloc_trim(0);
    }
    memory_check_ = memory_.has_something_to_watch() ? now + tuning.idle_period : Instant::max();
  }
  serve_by(memory_check_);
}

bool Core::start_minding() {
  minded_ = true;
  if (network.arm()) serve_by(surroundings.now() + second_look_delay);
  return progress(transport::Effort::thorough);
}

// The control thread sleeps without a time limit while it minds the engine. It must wake up once,
// to go back to watching whether the program is away.
void Core::stop_minding() {
  minded_ = false;
  network.disarm();
  serve_by(surroundings.now() + away_time);
}

// The program has called into a minded engine, and no event will announce what that left to do.
void Core::stir() {
  waiter.wake_sleepers();
  // Nor does any announce a frame to this process itself.
  if (!finished_.empty() || sender.has_work() || peer(connector.self().id).link.channel) {
    serve_by(surroundings.now() + hold_time_max);
  }
}

void Core::flush_later() {
  flush_due_ = true;
  serve_by(surroundings.now() + hold_time_max);
}

void Core::serve_by(Instant when) {
  if (when < alarm_) surroundings.set_alarm(alarm_ = when);
}

control::Standing Core::standing() {
  control::Standing standing{.posted_receives = receiver.wildcard_receives(),
                             .unmatched_messages = std::uint64_t(receiver.message_count()),
                             .unmatched_bytes = std::uint64_t(flow.stored_bytes()),
                             .pool_buffers = receiver.pool().buffers(),
                             .pool_buffers_free = receiver.pool().free_buffers()};
  for_each_peer([&](Peer& record) {
    standing.channels += record.link.channel && record.id != connector.self().id;
    standing.posted_receives += record.in.posted_receives;
    standing.pending_sends += record.out.announced_count;
    for ([[maybe_unused]] const Transfer& send : record.out.queued) ++standing.pending_sends;
    for ([[maybe_unused]] const Transfer& send : record.out.streaming) ++standing.pending_sends;
  });
  return standing;
}

void Core::protocol_error(const Peer& from, std::string_view what) {
  surroundings.end_job(text("rank {} sent {}; its memory may be corrupt", from.id.index, what));
  std::abort();
}

}  // namespace shoal::engine
