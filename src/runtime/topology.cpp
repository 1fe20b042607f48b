#include "runtime/topology.hpp"

#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/error.hpp"

namespace shoal::runtime {
namespace {

using HwlocTopology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// hwloc's plugins bring in GPU and XML libraries, which can take seconds to load. Only the
// environment turns them off.
HwlocTopology start_without_plugins() {
  constexpr const char* variable = "HWLOC_PLUGINS_PATH";
  const bool is_users = std::getenv(variable) != nullptr;
  if (!is_users) ::setenv(variable, "", 0);
  hwloc_topology_t topology = nullptr;
  const int result = hwloc_topology_init(&topology);
  if (!is_users) ::unsetenv(variable);
  if (result != 0) fail_with_errno("cannot start hwloc");
  return {topology, hwloc_topology_destroy};
}

void discover(hwloc_topology_t topology, bool with_caches) {
  hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
  // Groups hold the NUMA nodes that are smaller than a package.
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);
  if (with_caches) hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
  // This component runs on every CPU in turn, and adds nothing that Linux does not tell.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  // The caller's affinity mask already reflects its cgroup.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (hwloc_topology_load(topology) != 0) fail_with_errno("cannot read this host's topology");
}

int index_of(hwloc_obj_t object, int otherwise) {
  return object ? static_cast<int>(object->logical_index) : otherwise;
}

Cpu cpu_from(hwloc_topology_t topology, hwloc_obj_t thread) {
  const auto above = [&](hwloc_obj_type_t type, int otherwise) {
    return index_of(hwloc_get_ancestor_obj_by_type(topology, type, thread), otherwise);
  };
  hwloc_obj_t numa_node = hwloc_get_next_obj_covering_cpuset_by_type(topology, thread->cpuset,
                                                                     HWLOC_OBJ_NUMANODE, nullptr);
  const int own = index_of(thread, 0);
  return {thread->os_index,
          {0, 0, own, above(HWLOC_OBJ_CORE, own), above(HWLOC_OBJ_L1CACHE, Cpu::no_object),
           above(HWLOC_OBJ_L2CACHE, Cpu::no_object), above(HWLOC_OBJ_L3CACHE, Cpu::no_object),
           index_of(numa_node, 0), above(HWLOC_OBJ_PACKAGE, 0)}};
}

}  // namespace

std::vector<unsigned> allowed_cpus(pid_t thread) {
  constexpr unsigned cpus_max = 8192;  // Linux's own limit
  std::array<cpu_set_t, cpus_max / CPU_SETSIZE> mask{};
  if (::sched_getaffinity(thread, sizeof mask, mask.data()) != 0 && errno != ESRCH) {
    fail_with_errno("cannot read the CPU affinity");
  }
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < cpus_max; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

Topology load_topology(const std::vector<unsigned>& allowed, bool with_caches,
                       const char* synthetic) {
  const HwlocTopology hwloc = start_without_plugins();
  if (synthetic && hwloc_topology_set_synthetic(hwloc.get(), synthetic) != 0) {
    fail_with_errno(synthetic);
  }
  discover(hwloc.get(), with_caches);
  Topology topology;
  for (hwloc_obj_t thread = hwloc_get_obj_by_type(hwloc.get(), HWLOC_OBJ_PU, 0); thread;
       thread = thread->next_cousin) {
    if (std::ranges::binary_search(allowed, thread->os_index)) {
      topology.push_back(cpu_from(hwloc.get(), thread));
    }
  }
  if (topology.empty()) fail(ErrorClass::other, "hwloc finds none of the CPUs that are allowed");
  return topology;
}

std::vector<Topology> split_by(const Topology& topology, Level level) {
  std::map<int, Topology> objects;
  for (const Cpu& cpu : topology) objects[cpu.object(level)].push_back(cpu);
  if (objects.contains(Cpu::no_object)) {
    fail(ErrorClass::arg, "the host has no {} to map or bind ranks to", level_name(level));
  }
  std::vector<Topology> parts;
  parts.reserve(objects.size());
  for (auto& [number, cpus] : objects) parts.push_back(std::move(cpus));
  return parts;
}

std::string_view level_name(Level level) {
  constexpr std::array<std::string_view, Cpu{}.objects.size()> names{
      "host",     "host",     "hardware thread", "core",   "L1 cache",
      "L2 cache", "L3 cache", "NUMA node",       "package"};
  return names[static_cast<std::size_t>(level)];
}

}  // namespace shoal::runtime
