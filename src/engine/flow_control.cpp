#include "engine/flow_control.hpp"

#include <algorithm>
#include <limits>

#include "engine/core.hpp"

namespace shoal::engine {

FlowControl::FlowControl(Core& core, const Tuning& tuning, Count committed_bytes_max)
    : core_(core),
      tuning_(tuning),
      committed_bytes_max_(committed_bytes_max),
      budget_bytes_(tuning.budget_bytes) {}

// Under a small maximum, no one peer's unused credit may take it all.
Count FlowControl::credit_bytes_most() const {
  const Count share = tuning_.credit_bytes_least + tuning_.credit_growth_bytes / open_accounts_;
  return std::min({share, tuning_.credit_bytes_most, committed_bytes_max_ / 8});
}

void FlowControl::open_account(Peer& peer) {
  if (!std::exchange(peer.account.is_open, true)) {
    ++open_accounts_;
    peer.account.credit_bytes_wanted = tuning_.credit_bytes_least;
  }
  feed(peer);
}

void FlowControl::close_account(Peer& peer) {
  if (std::exchange(peer.account.is_open, false)) --open_accounts_;
  hungry_.remove(peer);
  peer.account.quiet_since = {};
  void_credit(peer);
}

void FlowControl::void_credit(Peer& peer) {
  committed_bytes_ -= std::exchange(peer.account.credit_bytes, 0);
  peer.account.units_owed = 0;
  peer.out.credit_bytes = 0;
  released_ = true;
}

void FlowControl::on_starved(Peer& peer, Count bytes) {
  Count& wanted = peer.account.credit_bytes_wanted;
  if (within_budget(peer)) wanted += std::max(wanted, 4 * cost_of(bytes));
  feed(peer);
}

bool FlowControl::within_budget(const Peer& peer) const {
  return stored_bytes_ < budget_bytes_ || peer.account.stored_bytes < tuning_.credit_bytes_least;
}

// Fetches what the peer has waiting, and then tops up its credit, as far as there is room.
bool FlowControl::feed(Peer& peer) {
  Account& account = peer.account;
  account.credit_bytes_wanted = std::min(account.credit_bytes_wanted, credit_bytes_most());
  bool fed = false;
  while (!account.fetchable.empty() && within_budget(peer)) {
    const Count cost = cost_of(account.fetchable.front().bytes);
    if (committed_bytes_ + cost > committed_bytes_max_) break;
    store(peer, cost);
    core_.receiver.fetch(account.fetchable.front());
    fed = true;
  }
  const auto is_short = [&] {
    return account.credit_bytes_wanted >= credit_unit_bytes &&
           account.credit_bytes <= account.credit_bytes_wanted / 2;
  };
  if (account.fetchable.empty() && is_short() && within_budget(peer)) {
    const Count bytes = std::min(account.credit_bytes_wanted - account.credit_bytes,
                                 committed_bytes_max_ - committed_bytes_);
    const Count units = std::min<Count>(
        bytes / credit_unit_bytes, std::numeric_limits<std::uint16_t>::max() - account.units_owed);
    if (units > 0) {
      account.units_owed += units;
      account.credit_bytes += units * credit_unit_bytes;
      committed_bytes_ += units * credit_unit_bytes;
      core_.sender.owe_credit(peer);
      fed = true;
    }
  }
  if (account.fetchable.empty() && !is_short()) {
    hungry_.remove(peer);
  } else {
    hungry_.add_once(peer);
  }
  if (account.fetchable.empty()) {
    account.quiet_since = {};
  } else if (account.quiet_since == Instant{}) {
    account.quiet_since = core_.surroundings.now();
    account.matched_lately = false;
    core_.serve_by(account.quiet_since + tuning_.valve_period_mutual);
  }
  return fed;
}

bool FlowControl::feed_each_hungry() {
  if (hungry_.empty()) return false;
  bool fed = false;
  for (Peer& peer : hungry_) fed |= feed(peer);
  // The first in line takes the most, so take turns.
  if (fed && !hungry_.empty()) hungry_.push_back(hungry_.pop_front());
  return fed;
}

// Each of the two has exactly one send out to the other, as when both are in MPI_Send.
bool FlowControl::is_mutual_block(const Peer& peer) const {
  const auto& waiting = peer.account.fetchable;
  return peer.out.announced_count == 1 && !waiting.after(waiting.front());
}

Instant FlowControl::run_valve(Instant now, bool program_waited) {
  Instant next = Instant::max();
  const Peer* stuck = nullptr;
  const Duration elapsed = now - std::exchange(last_valve_run_, now);
  for (Peer& peer : hungry_) {
    Account& account = peer.account;
    if (account.fetchable.empty()) {
      account.quiet_since = {};  // so that feed() sets the alarm for its next message
      continue;
    }
    if (std::exchange(account.matched_lately, false)) account.quiet_since = now;
    // Only time spent waiting counts, but it adds up, for a program may poll now and then.
    if (!program_waited) account.quiet_since = std::min(account.quiet_since + elapsed, now);
    const Duration period =
        is_mutual_block(peer) ? tuning_.valve_period_mutual : tuning_.valve_period;
    if (now - account.quiet_since >= period) stuck = &peer;
    next = std::min(next, now + std::min(period, tuning_.valve_period / 10));
  }
  if (stuck) {
    for (Peer& peer : hungry_) {
      if (!peer.account.fetchable.empty()) peer.account.quiet_since = now;
    }
    open_valve(*stuck);
  }
  return next;
}

void FlowControl::open_valve(const Peer& peer) {
  if (!valve_can_help(peer)) return;
  // Credit that was out may have carried the stored bytes past the budget.
  budget_bytes_ = std::min(std::max(budget_bytes_ + tuning_.budget_bytes, stored_bytes_ + 1),
                           committed_bytes_max_);
  released_ = true;
  if (!std::exchange(warned_of_valve_, true)) {
    core_.surroundings.warn(
        text("rank {} sends more than this rank has receives for; the messages are kept in memory, "
             "up to SHOAL_RECV_POOL_MAX",
             peer.id.index));
  }
}

void FlowControl::close_valve_if_drained() {
  if (stored_bytes_ < tuning_.budget_bytes / 2) budget_bytes_ = tuning_.budget_bytes;
}

}  // namespace shoal::engine
