// Each rank names, for each of its communicators, a collective that it has not started. The latest
// of the members' is where the new plan begins.
#include <algorithm>

#include "runtime/coordinator/operations/operation.hpp"

namespace shoal::runtime {
namespace {

class Replanning final : public Operation {
 public:
  using Operation::Operation;
  const char* name() const override { return "replan"; }

 private:
  // Collectives may be waiting for the decision, and a stale plan is only slower.
  static constexpr Duration patience = std::chrono::seconds(1);

  struct Tally {
    control::PlanChange change;
    std::uint32_t votes = 0;
    std::set<HostId> hosts = {};
  };

  void next() override {
    if (!std::exchange(proposed_, true)) return enter("propose");
    // A host hears only of its own ranks' communicators, for the job may have one for each pair.
    std::vector<control::step::Adopt> decisions(roster_.hosts.size());
    for (const auto& [communicator, tally] : tallies_) {
      if (tally.votes != tally.change.members) continue;
      for (const HostId host : tally.hosts) {
        decisions[static_cast<std::size_t>(host)].changes.push_back(tally.change);
      }
    }
    for (std::uint32_t id = 0; id < decisions.size(); ++id) {
      if (!roster_.hosts[id].reachable()) continue;
      effects_.send(HostId{id},
                    control::StepFor{control::StepFor::all, {id_, std::move(decisions[id])}});
    }
    finish();
  }
  void act() override {
    pass_the_point_of_return();
    allow(patience);
    step_all(control::step::Propose{roster_.placement(), roster_.crowded()});
  }
  void take(std::uint32_t index, const control::StepDone& done) override {
    for (const control::PlanChange& change : done.changes) {
      Tally& tally =
          tallies_.try_emplace({change.leader, change.serial}, Tally{change}).first->second;
      tally.change.collective = std::max(tally.change.collective, change.collective);
      ++tally.votes;
      tally.hosts.insert(roster_.ranks[index].host);
    }
  }
  void time_out() override { awaited_.clear(); }
  void undo() override { finish(); }

  bool proposed_ = false;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Tally> tallies_;
};

}  // namespace

std::unique_ptr<Operation> make_replan(const Operation::Context& context) {
  return std::make_unique<Replanning>(context);
}

}  // namespace shoal::runtime
