// The engine's parts, and the round of progress that drives them. Whoever holds the gate owns all
// of it. The MPI layer sees it only through Engine.
#pragma once

#include <cassert>
#include <memory>
#include <unordered_map>

#include "base/settings.hpp"
#include "engine/connector.hpp"
#include "engine/flow_control.hpp"
#include "engine/memory_watch.hpp"
#include "engine/news.hpp"
#include "engine/receiver.hpp"
#include "engine/sender.hpp"
#include "engine/surroundings.hpp"
#include "engine/tap.hpp"
#include "engine/tuning.hpp"
#include "engine/waiter.hpp"

namespace shoal::engine {

class Core {
 public:
  // The program counts as away when it has not waited or polled for this long.
  static constexpr Duration away_time = std::chrono::milliseconds(10);

  struct Setup {
    Identity self;
    Settings settings;
    Tuning tuning;
    Crowding crowding = Crowding::none;
  };

  Core(const Setup& setup, transport::Network& host_network, Surroundings& process, Gate& gate);
  ~Core();

  Peer& peer(ProcessId id);
  bool knows(ProcessId id) const { return peers_.contains(id); }
  // Frees the records that nobody holds, and that say nothing that a new one would not.
  void forget_idle_peers();
  template <class Action>
  void for_each_peer(Action action) {
    for (auto& [id, record] : peers_) action(*record);
  }

  // Reads, writes and completes what it can without waiting. Says whether anything happened.
  bool progress(transport::Effort effort) {
    bool happened = sender.pay_owed_credit();
    happened |= network.poll(effort);
    happened |= flow.feed_hungry();
    happened |= sender.write_backlog();
    happened |= connector.settle();
    if (!finished_.empty()) happened = run_observers();
    if (happened) {
      after_sending();
      waiter.wake_sleepers();
    }
    return happened;
  }

  // The control thread's turn: handshakes, deadlines and progress. With `program_away` it goes on
  // to mind the engine. Returns true if there is more to do at once.
  bool serve(bool program_away);

  // While the engine is minded, whatever could let it progress wakes the control thread.
  bool is_minded() const { return minded_; }
  // Returns true if it made progress, in which case it must be called again before anybody sleeps.
  bool start_minding();
  void stop_minding();

  // For the short cuts. They leave it to the long way to tell the tap, and the control thread.
  bool is_watched() const { return minded_ || tap; }
  // With no transfer under way nothing is urgent, and the other channels get their turn soon
  // enough.
  bool is_quiet() const {
    return transfers_under_way_ == receiver.standing_receives() && finished_.empty() &&
           !is_watched() && !sender.has_work() && network.burst() != transport::Burst::holding;
  }
  bool may_skip_progress() {
    constexpr std::uint32_t calls_per_round = 32;
    return is_quiet() && waiter.count_activity() % calls_per_round != 0;
  }

  control::Standing standing();
  Gate& gate() { return gate_; }

  // For the parts.
  void begin(Transfer& transfer) {
    ++transfers_under_way_;
    transfer.observer = nullptr;
    transfer.offset = 0;
  }
  void finish(Transfer& transfer) {
    assert(transfers_under_way_ > 0);
    --transfers_under_way_;
    if (transfer.observer) {
      transfer.stage = Transfer::Stage::finishing;
      finished_.push_back(transfer);
    } else {
      transfer.stage = Transfer::Stage::done;
    }
  }
  void count_frame(Peer& from, const Frame& frame) {
    ++from.in.frames;
    if (frame.credit_units == 0) return;
    from.out.credit_bytes += frame.credit_units * credit_unit_bytes;
    if (!from.out.queued.empty()) sender.schedule(from);
  }
  // For one that went straight to its receive.
  void count_whole_message(Peer& from, const Frame& frame) {
    count_frame(from, frame);
    from.account.matched_lately = true;
    flow.spend(from, cost_of(frame.bytes));
    flow.top_up(from);
  }
  // After a call that may have queued frames outside a round of progress.
  void write_soon() {
    flow.feed_hungry();
    sender.write_backlog();
    after_queueing();
  }
  void after_queueing() {
    after_sending();
    if (minded_) [[unlikely]]
      stir();
  }
  void after_sending() {
    if (network.burst() == transport::Burst::holding && !flush_due_) [[unlikely]]
      flush_later();
  }
  void serve_by(Instant when);
  void note_memory_use() {
    memory_.note(held_bytes());
    if (memory_check_ == Instant::max() && memory_.has_something_to_watch()) [[unlikely]] {
      serve_by(memory_check_ = surroundings.now() + tuning.idle_period);
    }
  }
  // Once the frame with a message's envelope has been counted.
  void note_sent(const Peer& to, const Frame& frame) const {
    if (tap) [[unlikely]]
      tap->sent({to.id, to.out.frames, frame.envelope, frame.bytes});
  }
  void note_arrived(const Peer& from, const Frame& frame, const Message* waiting) const {
    if (tap) [[unlikely]]
      tap->arrived({from.id, from.in.frames, frame.envelope, frame.bytes}, waiting);
  }
  [[noreturn]] void protocol_error(const Peer& from, std::string_view what);

  transport::Network& network;
  Surroundings& surroundings;
  const Tuning tuning;
  const Count whole_frame_bytes_max;
  Tap* tap = nullptr;
  Sender sender;
  FlowControl flow;
  Receiver receiver;
  Connector connector;
  Waiter waiter;
  News news{*this};
  Peer nobody{*this, {}};  // see Engine::nobody()

 private:
  bool run_observers();
  void stir();
  void flush_later();
  void check_valve(Instant now);
  void check_memory(Instant now);
  Count held_bytes() const {
    return flow.stored_bytes() + receiver.message_count() * Count{sizeof(Message)};
  }

  Gate& gate_;
  List<Transfer> finished_;
  bool minded_ = false;
  bool flush_due_ = false;
  Count transfers_under_way_ = 0;
  Instant alarm_ = Instant::max();
  Instant valve_check_;
  std::uint32_t activity_at_valve_check_ = 0;
  Instant memory_check_ = Instant::max();
  MemoryWatch memory_;
  std::unordered_map<ProcessId, std::unique_ptr<Peer>> peers_;
};

}  // namespace shoal::engine
