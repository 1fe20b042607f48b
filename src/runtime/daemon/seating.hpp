// Which CPUs each of a host's ranks has, while ranks come and go.
//
// A running rank loses its caches and its memory's node when it is bound anew. So a rank that
// leaves only frees its seat for the next to come, and the seats are planned again only when there
// are too few, or when fewer of them would give each rank a core.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "control/rank_messages.hpp"
#include "runtime/binding.hpp"

namespace shoal::runtime {

class Seating {
 public:
  // Throws an Error if the host cannot bind that many ranks as the job asks.
  using Planner = std::function<HostBinding(std::uint32_t ranks)>;

  // `unbound` takes over when ranks have come that `planner` cannot bind.
  Seating(const std::vector<std::uint32_t>& ranks, Planner planner, Planner unbound);

  // From expect() until arrive() or cancel(), seat_of() gives the seat that the rank would get.
  void expect(std::uint32_t index) { expected_.insert(index); }
  void cancel(std::uint32_t index) { expected_.erase(index); }
  // These may change the others' seats.
  void arrive(std::uint32_t index);
  void leave(std::uint32_t index);
  // After ranks have ended, which nobody follows: the others get their CPUs.
  void close_up() { replan(taken_.size() + newcomers().size()); }

  RankBinding seat_of(std::uint32_t index) const;
  control::Neighbourhood neighbourhood() const;
  bool crowded() const { return taken_.size() > plan_.cores; }
  // As the host would be with all that are expected.
  bool will_be_crowded() const;
  // Why the ranks are not bound as the job asks; else empty.
  const std::string& shortfall() const { return shortfall_; }

 private:
  HostBinding plan_for(std::size_t ranks, std::string& shortfall) const;
  void replan(std::size_t ranks);
  std::vector<std::uint32_t> newcomers() const;
  std::vector<std::size_t> free_seats() const;

  Planner planner_;
  Planner unbound_;
  HostBinding plan_;
  std::string shortfall_;
  std::map<std::uint32_t, std::size_t> taken_;  // by rank: its place in the plan
  std::set<std::uint32_t> expected_;
};

}  // namespace shoal::runtime
