// Where ranks go that a running job gains or has to move: into free slots, host by host and spare
// hosts last; and when none is left, to the host with the fewest ranks for its slots.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "runtime/coordinator/roster.hpp"

namespace shoal::runtime {

class Vacancies {
 public:
  // Hosts that are drained, are about to be, or have been lost take nothing, nor do `closed`.
  explicit Vacancies(const Roster& roster, const std::set<HostId>& closed = {},
                     bool spares_first = false);

  bool is_open(HostId host) const;
  std::uint64_t load(HostId host) const { return load_[static_cast<std::size_t>(host)]; }
  std::uint64_t free_slots(HostId host) const;
  std::uint64_t free_slots() const;
  bool has_room(HostId host, std::uint64_t ranks) const;

  // One host for them all, if any has room within its max_slots.
  std::optional<HostId> take(std::uint64_t ranks = 1);
  void put(HostId host, std::int64_t ranks = 1);

  // Whether `one` with these ranks more is less full than `other` with those.
  bool is_emptier(HostId one, std::uint64_t more, HostId other, std::uint64_t other_more) const;

 private:
  // What an open host had when it was last looked at. It can only have got fuller since.
  struct Bid {
    std::uint32_t place = 0;  // in `open_`
    std::uint64_t load = 0;
  };

  bool is_worse(const Bid& one, const Bid& other, std::uint64_t ranks) const;

  const Roster& roster_;
  std::vector<HostId> open_;
  std::vector<bool> is_open_;
  std::vector<std::uint64_t> load_;
  std::map<std::uint64_t, std::vector<Bid>> bids_;  // for so many ranks: a heap, the best on top
};

}  // namespace shoal::runtime
