// The CPUs of a host and what they share, as plain data read through hwloc.
#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/job_spec.hpp"

namespace shoal::runtime {

using Level = BindingSpec::Level;

// A hardware thread.
struct Cpu {
  static constexpr int no_object = -1;

  unsigned number = 0;  // the kernel's
  // By Level, the number of the object that holds this CPU. At `automatic`, that is the host.
  std::array<int, static_cast<std::size_t>(Level::package) + 1> objects{};

  int object(Level level) const { return objects[static_cast<std::size_t>(level)]; }
};

// In hwloc's order, in which the CPUs of each object stand together.
using Topology = std::vector<Cpu>;

// The kernel's numbers of the CPUs that a thread (0: this one) may run on, in rising order.
// None if it has ended.
std::vector<unsigned> allowed_cpus(pid_t thread = 0);

// The `allowed` CPUs of this host, or of the one that `synthetic` describes in hwloc's notation.
// Caches take most of the time to discover, so they are left out unless asked for.
Topology load_topology(const std::vector<unsigned>& allowed, bool with_caches,
                       const char* synthetic = nullptr);

// The CPUs of each object of that level. Throws an Error if the host has none.
std::vector<Topology> split_by(const Topology& topology, Level level);

std::string_view level_name(Level level);

}  // namespace shoal::runtime
