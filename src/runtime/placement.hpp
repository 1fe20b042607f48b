// Which host each rank starts on.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/host_list.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

struct PlacementRules {
  enum class Order { by_slot, by_host };  // fill each host in turn, or go round the hosts
  Order map_by = Order::by_slot;          // decides how many ranks each host gets
  std::optional<Order> rank_by;           // then numbers them
  std::uint32_t ranks_per_host = 0;       // unless 0, it stands for every host's slots
  bool oversubscribe = true;              // start again at the first host when all slots are taken
};

struct ProgramDemand {
  std::uint32_t ranks = 0;  // 0: one for each slot that the other programs leave
  HostList hosts;           // empty: the job's
};

struct Placement {
  std::vector<HostSpec> hosts;  // the job's, and then those that only a program names
  std::vector<RankSpec> ranks;
  std::uint32_t slots = 0;  // without those of spare hosts
};

Placement place_ranks(const HostList& job_hosts, const std::vector<ProgramDemand>& programs,
                      const PlacementRules& rules);

}  // namespace shoal::runtime
