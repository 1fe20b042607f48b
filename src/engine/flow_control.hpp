// How much a receiver lets its peers send before it has receives for it.
//
// Each peer has some credit, which is topped up as it is used, for as long as the payloads that are
// stored fit the budget. A peer without credit announces its messages and is *hungry*; as the
// budget comes free, its oldest small ones are fetched. If the program waits while a hungry peer
// has no match, a valve raises the budget, for programs that send before they receive. Credit and
// stored payloads together never pass SHOAL_RECV_POOL_MAX; there, senders wait.
#pragma once

#include "engine/peer.hpp"
#include "engine/tuning.hpp"

namespace shoal::engine {

class FlowControl {
 public:
  FlowControl(Core& core, const Tuning& tuning, Count committed_bytes_max);

  // Gives a peer its first credit, or what it lacks, as it attaches.
  void open_account(Peer& peer);
  void close_account(Peer& peer);
  // The channel has closed, and with it the credit in both directions.
  void void_credit(Peer& peer);

  // An eager message has begun to arrive.
  void spend(Peer& peer, Count cost) {
    peer.account.credit_bytes -= cost;
    committed_bytes_ -= cost;
  }
  // It is all there. Credit that was granted earlier would go alone, and not ride on the answer.
  void top_up(Peer& peer) {
    if (peer.account.credit_bytes * 2 <= peer.account.credit_bytes_wanted) feed(peer);
  }
  void store(Peer& peer, Count cost) {
    peer.account.stored_bytes += cost;
    stored_bytes_ += cost;
    committed_bytes_ += cost;
  }
  void release(Peer& peer, Count cost) {
    store(peer, -cost);
    released_ = true;
  }
  // The peer has announced a small message for lack of credit.
  void on_starved(Peer& peer, Count bytes);

  // Shares out what has been released. Says whether anybody got something.
  bool feed_hungry() { return std::exchange(released_, false) && feed_each_hungry(); }
  // `program_waited`: it has been blocked or polling since the last call. Returns when to call
  // next.
  Instant run_valve(Instant now, bool program_waited);
  void close_valve_if_drained();

  // If not, it is the maximum that stops the peer, and the peer waits.
  bool valve_can_help(const Peer& peer) const {
    return !within_budget(peer) && budget_bytes_ < committed_bytes_max_;
  }
  bool has_hungry_peers() const { return !hungry_.empty(); }
  Count stored_bytes() const { return stored_bytes_; }
  Count committed_bytes() const { return committed_bytes_; }

 private:
  [[gnu::noinline]] bool feed(Peer& peer);
  bool feed_each_hungry();
  bool within_budget(const Peer& peer) const;
  Count credit_bytes_most() const;
  bool is_mutual_block(const Peer& peer) const;
  void open_valve(const Peer& peer);

  Core& core_;
  const Tuning& tuning_;
  const Count committed_bytes_max_;
  Count budget_bytes_;
  Count committed_bytes_ = 0;  // stored, and granted as credit
  Count stored_bytes_ = 0;
  Count open_accounts_ = 0;
  Instant last_valve_run_;
  bool released_ = false;
  bool warned_of_valve_ = false;
  List<Peer, Hungry> hungry_;
};

}  // namespace shoal::engine
