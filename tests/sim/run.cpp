#include "run.hpp"

#include <algorithm>

#include "coordinator.hpp"

namespace shoal::sim {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t turns_max = 5'000'000;
constexpr Duration simulated_time_max = 60min;
constexpr int failed_restarts_max = 3;

class Run {
 public:
  Run(std::uint64_t seed, Coverage& coverage, bool traced) : world_(seed, coverage, traced) {
    const Conditions& conditions = world_.conditions;
    const int busy_turns = 100 + 30 * conditions.shape.messages;
    for (int i = 0; i < conditions.requests; ++i) request_turns_.insert(chance_.below(busy_turns));
    if (conditions.deadly && chance_.one_in(2)) fault_turn_ = chance_.below(busy_turns);
  }

  void play() {
    std::optional<runtime::SavedJob> saved;
    for (int lives = 0; lives == 0 || saved; ++lives) {
      if (lives > failed_restarts_max) world_.conditions.chores_per_mishap = 0;
      world_.doomed.assign(world_.born(), false);
      if (saved) std::ranges::copy(world_.notices_in_checkpoint, world_.notices.begin());
      coordinator_ = &world_.make<Coordinator>(world_, saved);
      while (!coordinator_->is_over()) take_turn();
      saved = coordinator_->usable_checkpoint();
    }
    audit();
  }

 private:
  void take_turn() {
    if (++turn_ > turns_max || post_.now - Post::start > simulated_time_max)
      hang("it does not end");
    post_.now += 1us * chance_.below(20);
    if (turn_ == fault_turn_) coordinator_->inject_fault("any moment");
    if (!request_turns_.empty() && *request_turns_.begin() <= turn_) {
      request_turns_.erase(request_turns_.begin());
      coordinator_->ask_for_something();
    }
    if (world_.wires.has_traffic() && !chance_.one_in(4)) world_.wires.deliver_some();
    if (!chance_.one_in(3)) post_.deliver_one();
    if (const int number = chance_.below(world_.born()); world_.ranks[number]) run_rank(number);
    if (turn_ % 8 == 0 && !coordinator_->is_over()) skip_idle_time();
  }

  void run_rank(int number) {
    Rank& rank = *world_.ranks[number];
    if (rank.is_parked()) return;
    if (coordinator_->job().is_open() && world_.happens(world_.conditions.turns_per_detach)) {
      rank.ask_to_detach(chance_.below(world_.born()));
      ++detaches_;
    }
    rank.take_turn();
    if (chance_.one_in(200)) rank.program().forget_idle_peers();
    require(rank.core().flow.committed_bytes() <=
                Count(world_.conditions.setup.settings.pool_bytes_max),
            "rank {} committed more than its maximum", number);
    require(
        !coordinator_->job().roster().paused || world_.doomed[number] || rank.network().is_silent(),
        "rank {} has a connection while the job is paused", number);
    if (!rank.program().has_ended()) return;
    if (!world_.doomed[number] && !rank.program().was_replaced()) rank.audit();
    rank.process()->end(0);
  }

  // Nobody else gets a turn for free: a rank that missed a wake-up shows as a hang.
  void skip_idle_time() {
    Instant next = post_.next_due();
    if (world_.wires.has_traffic() || next <= post_.now) return;
    bool all_read = true;
    for (const auto& rank : world_.ranks) {
      if (!rank) continue;
      next = std::min(next, rank->due());
      all_read &= rank->core().is_minded() && rank->network().burst() != transport::Burst::holding;
    }
    if (all_read && next > post_.now) audit_credit();
    if (next == Instant::max()) hang("nobody has anything to do");
    post_.now = std::max(post_.now, next);
  }

  // While nothing is on its way, both sides of every pair have the same idea of the credit.
  void audit_credit() {
    for (int number = 0; number < world_.born(); ++number) {
      if (!world_.ranks[number]) continue;
      world_.ranks[number]->core().for_each_peer([&](const engine::Peer& peer) {
        // Frames to a rank itself may wait for its alarm.
        if (peer.id == id_of(number) || peer.link.state != engine::Link::State::attached) return;
        Rank* other = world_.ranks.at(peer.id.index).get();
        if (!other) return;
        const Count held = other->core().peer(id_of(number)).out.credit_bytes;
        const Count owed = peer.account.units_owed * engine::credit_unit_bytes;
        require(held + owed == peer.account.credit_bytes,
                "rank {} has {} bytes of credit from rank {}, and is owed {}, of {}", peer.id.index,
                held, number, owed, peer.account.credit_bytes);
      });
    }
  }

  void audit() {
    const runtime::Job& job = coordinator_->job();
    std::vector<bool> dead = world_.doomed;
    bool all_finalized = true;
    bool ran_to_its_end = world_.born() >= world_.size;
    for (int rank = 0; rank < world_.born(); ++rank) {
      const runtime::Roster::Rank& entry = job.roster().ranks[rank];
      all_finalized &= entry.finalized;
      ran_to_its_end &= entry.finalized || entry.lost;
      dead[rank] = dead[rank] || !entry.finalized;
    }
    require(all_finalized || job.exit_status() != 0, "the job lost a rank, and ended well");
    require(world_.conditions.deadly || (all_finalized && job.exit_status() == 0),
            "the job was harmed by a fault that must not harm it");
    if (!ran_to_its_end) return world_.note("jobs ended early");
    world_.ledger.audit(dead);

    Coverage& coverage = world_.coverage;
    coverage["messages"] += world_.script.exchanges.size();
    coverage["channels"] += world_.wires.channels_opened;
    coverage["detaches at random"] += detaches_;
    for (int number = 0; number < std::ssize(world_.script.exchanges); ++number) {
      const engine::Status& status = world_.ledger[number].send.transfer.status;
      if (status.cancelled) world_.note("sends cancelled");
      if (status.error == ErrorClass::proc_failed) world_.note("sends to a dead rank");
    }
  }

  [[noreturn]] void hang(std::string_view how) {
    std::string report = text("a hang: {}", how);
    for (const auto& rank : world_.ranks) {
      if (rank) report += "\n" + rank->standing();
    }
    throw Failure(report);
  }

  World world_;
  Chance& chance_ = world_.chance;
  Post& post_ = world_.post;
  Coordinator* coordinator_ = nullptr;
  std::multiset<std::uint64_t> request_turns_;
  std::uint64_t fault_turn_ = 0;
  std::uint64_t turn_ = 0;
  std::uint64_t detaches_ = 0;
};

}  // namespace

void run_seed(std::uint64_t seed, Coverage& coverage, bool traced) {
  Run(seed, coverage, traced).play();
}

}  // namespace shoal::sim
