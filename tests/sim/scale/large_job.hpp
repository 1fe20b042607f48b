// One job's life at a given size, in which each rank trades with four neighbours on a torus.
#pragma once

#include <cstdint>
#include <vector>

#include "meter.hpp"

namespace shoal::sim {

inline constexpr int slots_of_a_host = 10;
// One host in so many is drained.
inline constexpr int hosts_per_drained_host = 10;

enum class Order : std::uint8_t { by_slot, by_host };

struct Phase {
  const char* name = "";
  // During the phase.
  Traffic at_coordinator;
  Traffic at_ranks;
  std::uint64_t coordinator_allocated_bytes = 0;
  // At its end.
  std::uint64_t coordinator_held_bytes = 0;
  std::uint64_t ranks_held_bytes = 0;
};

// Throws a Failure if the job hangs, loses a message, or has a rank know of more than its
// neighbours.
std::vector<Phase> run_large_job(int ranks, Order order);

}  // namespace shoal::sim
