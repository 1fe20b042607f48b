// Which CPUs each rank of a host may run on. Daemons decide this; a rank never loads hwloc.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/job_spec.hpp"
#include "runtime/topology.hpp"

namespace shoal::runtime {

// A set of CPUs as the kernel takes it. The empty set stands for "not bound".
class CpuMask {
 public:
  void add(unsigned cpu);
  bool empty() const { return words_.empty(); }
  // Such as "0-3,8".
  std::string to_text() const;
  // Binds the calling thread, unless the set is empty. It is safe between fork and exec.
  // Returns false, with errno set, if the kernel refuses.
  bool apply() const noexcept;

 private:
  std::vector<unsigned long> words_;
};

struct RankBinding {
  CpuMask cpus;
  std::string description;  // if BindingSpec::report: "bound to ..." or "not bound"
};

struct HostBinding {
  std::vector<RankBinding> ranks;  // by local rank
  std::uint32_t cores = 1;         // the CPUs that the ranks may run on, together
  bool throttled = false;          // a CPU quota gives the ranks less than a core each
};

// Plans for `ranks` ranks within this process's own affinity mask and cgroup. Throws an Error if
// the host cannot give what the spec asks for; the caller adds the host's name.
HostBinding bind_ranks(const BindingSpec& spec, std::uint32_t ranks);

// The same for any host: each rank's CPUs, or none for a rank that is not bound.
std::vector<Topology> plan_binding(const Topology& topology, const BindingSpec& spec,
                                   std::uint32_t ranks);

// The level of what counts as a core.
Level core_level(const BindingSpec& spec);

// What this process may run on, in as much detail as the spec needs.
Topology own_topology(const BindingSpec& spec);

}  // namespace shoal::runtime
