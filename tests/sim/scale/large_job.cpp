#include "large_job.hpp"

#include <algorithm>
#include <array>

#include "coordinator.hpp"

namespace shoal::sim {
namespace {

using namespace std::chrono_literals;
namespace request = control::request;

constexpr int neighbours = 4;
// Of the torus. With it, the same share of neighbours is on other hosts at every size.
constexpr int row = 13;
constexpr int laps = 3;
constexpr int steps_per_lap = 4 * neighbours;
// All that is due within a tick happens in one sweep over the ranks.
constexpr Duration tick = 20ms;
constexpr Duration phase_time_max = 10s;

Script halo_script(int ranks) {
  using Action = Step::Action;
  const std::array<int, neighbours> distances{1, ranks - 1, row, ranks - row};
  Script script;
  script.steps.resize(ranks);
  script.incoming.resize(ranks);
  for (int lap = 0; lap < laps; ++lap) {
    const int first = static_cast<int>(script.exchanges.size());
    for (int from = 0; from < ranks; ++from) {
      for (const int distance : distances) {
        const engine::Envelope envelope{0, from, lap};
        const int to = (from + distance) % ranks;
        script.incoming[to].push_back(static_cast<int>(script.exchanges.size()));
        script.exchanges.push_back(
            {from, to, envelope, envelope, engine::SendMode::standard, 8, 8});
      }
    }
    for (const Action action :
         {Action::receive, Action::send, Action::wait_for_receive, Action::wait_for_send}) {
      const bool sends = action == Action::send || action == Action::wait_for_send;
      for (int number = first; number < std::ssize(script.exchanges); ++number) {
        const Exchange& exchange = script.exchanges[number];
        script.steps[sends ? exchange.from : exchange.to].push_back({action, number});
      }
    }
  }
  return script;
}

Conditions calm_conditions(int ranks, Order order) {
  Conditions conditions;
  conditions.first_ranks = ranks;
  conditions.hosts = ranks / slots_of_a_host;
  for (int rank = 0; rank < ranks; ++rank) {
    const int host = order == Order::by_slot ? rank / slots_of_a_host : rank % conditions.hosts;
    conditions.placement.push_back(static_cast<HostId>(host));
  }
  Settings& settings = conditions.setup.settings;
  settings = read_settings([](const char*) { return nullptr; });
  // The pool is the same at any size, and ten thousand would not fit one address space's limits.
  settings.pool_buffers = settings.pool_growth_buffers = 0;
  return conditions;
}

class LargeJob {
 public:
  LargeJob(int ranks, Order order)
      : world_(calm_conditions(ranks, order), halo_script(ranks), coverage_, meter_) {}

  std::vector<Phase> play() {
    world_.steps_allowed = 0;
    {
      const Charge charge(&meter_.coordinator);
      coordinator_ = &world_.make<Coordinator>(world_, std::nullopt);
    }
    // It waits for every rank, as any operation that is asked for early does.
    operate("start-up", request::Notify{});
    run_lap("first messages");
    operate("pause", request::Pause{});
    require(all_ranks([](Rank& rank) { return rank.network().is_silent(); }),
            "a rank has a connection while the job is paused");
    coordinator_->submit(request::Resume{});
    run_lap("resume, messages");
    drain();
    run_lap("messages");
    require(all_ranks([](Rank& rank) { return known_peers(rank) == neighbours; }),
            "a rank knows of others than its neighbours");

    world_.steps_allowed = SIZE_MAX;
    run_phase("end", [this] { return coordinator_->is_over(); });
    require(coordinator_->job().exit_status() == 0, "the job has failed");
    world_.ledger.audit(world_.doomed);
    return phases_;
  }

 private:
  static int known_peers(Rank& rank) {
    int count = 0;
    const ProcessId self = rank.core().connector.self().id;
    rank.core().for_each_peer([&](const engine::Peer& peer) { count += peer.id != self; });
    return count;
  }

  bool all_ranks(const std::function<bool(Rank&)>& holds) const {
    return std::ranges::all_of(world_.ranks,
                               [&](const auto& rank) { return rank && holds(*rank); });
  }

  void operate(const char* name, control::Request request) {
    coordinator_->submit(std::move(request));
    run_phase(name, [this] { return coordinator_->is_idle(); });
  }

  void run_lap(const char* name) {
    world_.steps_allowed += steps_per_lap;
    run_phase(name, [this] {
      return all_ranks(
          [this](Rank& rank) { return rank.program().steps_taken() == world_.steps_allowed; });
    });
  }

  void drain() {
    const int hosts = world_.conditions.hosts / hosts_per_drained_host;
    std::string names = "h0";
    for (int host = 1; host < hosts; ++host) names += text(",h{}", host);
    operate("drain", request::Drain{names});

    const runtime::Roster& roster = coordinator_->job().roster();
    for (const runtime::Roster::Rank& rank : roster.ranks) {
      require(static_cast<int>(rank.host) >= hosts, "a rank is still on a drained host");
    }
    // The next collective would take the new plan.
    require(all_ranks([&](Rank& rank) {
              const Charge charge(&meter_.ranks);
              mpi::Communicator& everybody = *rank.program().mpi()->world;
              everybody.next_collective_tag(true);
              const int own = everybody.rank();
              return everybody.plan().hosts[own] == roster.ranks[own].host;
            }),
            "a rank's plan is stale after the drain");
  }

  void run_phase(const char* name, const std::function<bool()>& is_over) {
    Post& post = world_.post;
    const Instant deadline = post.now + phase_time_max;
    for (;;) {
      while (sweep()) continue;
      if (is_over()) break;
      post.now += tick;
      require(post.now < deadline, "a hang in the phase '{}'", name);
    }
    phases_.push_back({name, std::exchange(meter_.at_coordinator, {}),
                       std::exchange(meter_.at_ranks, {}),
                       std::exchange(meter_.coordinator.allocated_bytes, 0),
                       meter_.coordinator.held_bytes, meter_.ranks.held_bytes});
  }

  // Says whether anything was due.
  bool sweep() {
    Post& post = world_.post;
    bool busy = world_.wires.has_traffic() || post.next_due() <= post.now;
    while (post.next_due() <= post.now) post.deliver_one();
    while (world_.wires.has_traffic()) world_.wires.deliver_some();
    for (const std::unique_ptr<Rank>& rank : world_.ranks) {
      while (rank && rank->due() <= post.now) {
        busy = true;
        rank->take_turn();
        if (!rank->program().has_ended()) continue;
        rank->audit();
        rank->process()->end(0);
      }
    }
    return busy;
  }

  Meter meter_;  // first, for it outlives all that is on its accounts
  Coverage coverage_;
  World world_;
  Coordinator* coordinator_ = nullptr;
  std::vector<Phase> phases_;
};

}  // namespace

std::vector<Phase> run_large_job(int ranks, Order order) { return LargeJob(ranks, order).play(); }

}  // namespace shoal::sim
