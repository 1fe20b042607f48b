// Which CPUs each rank of a host may run on. Daemons decide this; a rank never loads hwloc.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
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
  // Binds a thread (0: this one), unless the set is empty. It is safe between fork and exec.
  // Returns false, with errno set, if the kernel refuses.
  bool apply(pid_t thread = 0) const noexcept;
  // Binds the threads of a process that was bound to `before`. One that the program has itself
  // bound within this set stays as it is. Here too the empty set is all that the caller may use.
  void rebind(pid_t process, const CpuMask& before) const;

  bool operator==(const CpuMask&) const = default;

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
// The topology is slow to load. This loads it only if it is needed and not yet there.
HostBinding bind_ranks(const BindingSpec& spec, std::uint32_t ranks,
                       std::optional<Topology>& topology);

// The same for any host: each rank's CPUs, or none for a rank that is not bound.
std::vector<Topology> plan_binding(const Topology& topology, const BindingSpec& spec,
                                   std::uint32_t ranks);

// The level of what counts as a core.
Level core_level(const BindingSpec& spec);

// What this process may run on, in as much detail as the spec needs.
Topology own_topology(const BindingSpec& spec);

}  // namespace shoal::runtime
