// The hosts that a resource manager has given to the batch job that this process runs in.
#pragma once

#include <optional>
#include <string>

#include "runtime/host_list.hpp"

namespace shoal::runtime {

struct Allocation {
  enum class Manager { slurm, oar, pbs, lsf, grid_engine };
  Manager manager;
  std::string id;  // the manager's name for the job; empty if the environment has none
  HostList hosts;  // never empty
};

// Throws an Error if there is one, but it cannot be read. It may run scontrol, and wait for it.
std::optional<Allocation> find_allocation(const Environment& environment);

Grant grant_of(const Allocation& allocation);

}  // namespace shoal::runtime
