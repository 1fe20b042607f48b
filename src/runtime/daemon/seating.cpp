#include "runtime/daemon/seating.hpp"

#include <algorithm>

namespace shoal::runtime {

Seating::Seating(const std::vector<std::uint32_t>& ranks, Planner planner, Planner unbound)
    : planner_(std::move(planner)), unbound_(std::move(unbound)), plan_(planner_(ranks.size())) {
  for (const std::uint32_t index : ranks) taken_.emplace(index, taken_.size());
}

// Room is made at once for all that are expected, for they come together.
void Seating::arrive(std::uint32_t index) {
  const std::size_t needed = taken_.size() + newcomers().size();
  if (needed > plan_.ranks.size()) replan(needed);
  expected_.erase(index);
  taken_.emplace(index, free_seats().at(0));
}

void Seating::leave(std::uint32_t index) {
  taken_.erase(index);
  const bool cramped = plan_.ranks.size() > plan_.cores || plan_.throttled || !shortfall_.empty();
  if (cramped) close_up();
}

bool Seating::will_be_crowded() const {
  const std::size_t ranks = taken_.size() + newcomers().size();
  std::string ignored;
  return ranks > (ranks <= plan_.ranks.size() ? plan_ : plan_for(ranks, ignored)).cores;
}

RankBinding Seating::seat_of(std::uint32_t index) const {
  if (const auto seat = taken_.find(index); seat != taken_.end()) return plan_.ranks[seat->second];
  const std::vector<std::uint32_t> coming = newcomers();
  const std::size_t place = std::ranges::find(coming, index) - coming.begin();
  const std::vector<std::size_t> free = free_seats();
  if (coming.size() <= free.size()) return plan_.ranks[free.at(place)];
  std::string ignored;
  return plan_for(taken_.size() + coming.size(), ignored).ranks.at(taken_.size() + place);
}

control::Neighbourhood Seating::neighbourhood() const {
  return {static_cast<std::uint32_t>(taken_.size()), plan_.cores, plan_.throttled};
}

HostBinding Seating::plan_for(std::size_t ranks, std::string& shortfall) const {
  shortfall.clear();
  try {
    return planner_(ranks);
  } catch (const Error& error) {
    shortfall = error.what();
    return unbound_(ranks);
  }
}

// The ranks keep their order, and close up.
void Seating::replan(std::size_t ranks) {
  plan_ = plan_for(ranks, shortfall_);
  std::map<std::size_t, std::uint32_t> by_seat;
  for (const auto& [index, seat] : taken_) by_seat.emplace(seat, index);
  std::size_t next = 0;
  for (const auto& [seat, index] : by_seat) taken_[index] = next++;
}

// A rank that moves within the host has a seat already.
std::vector<std::uint32_t> Seating::newcomers() const {
  std::vector<std::uint32_t> coming;
  std::ranges::copy_if(expected_, std::back_inserter(coming),
                       [&](std::uint32_t index) { return !taken_.contains(index); });
  return coming;
}

std::vector<std::size_t> Seating::free_seats() const {
  std::set<std::size_t> free;
  for (std::size_t seat = 0; seat < plan_.ranks.size(); ++seat) free.insert(seat);
  for (const auto& [index, seat] : taken_) free.erase(seat);
  return {free.begin(), free.end()};
}

}  // namespace shoal::runtime
