#include "runtime/daemon/memory_kills.hpp"

#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/text.hpp"
#include "runtime/cgroups.hpp"

namespace shoal::runtime {

std::uint64_t MemoryKills::count() {
  std::ifstream counters("/proc/vmstat");
  for (std::string line; std::getline(counters, line);) {
    constexpr std::string_view label = "oom_kill ";
    if (line.starts_with(label)) return std::strtoull(&line[label.size()], nullptr, 10);
  }
  return 0;
}

std::optional<std::string> MemoryKills::news() {
  const std::uint64_t now = count();
  if (now <= known_) return std::nullopt;
  known_ = now;
  struct sysinfo host {};
  ::sysinfo(&host);
  const std::uint64_t host_bytes = std::uint64_t{host.totalram} * host.mem_unit;
  std::uint64_t least = host_bytes;
  for (const auto& [folder, is_version_2] : own_control_groups("memory", "")) {
    std::ifstream file(folder + (is_version_2 ? "/memory.max" : "/memory.limit_in_bytes"));
    if (std::uint64_t bytes = 0; file >> bytes) least = std::min(least, bytes);
  }
  return text("the kernel has killed a process for lack of memory; {} {} MiB",
              least < host_bytes ? "the limit of the job's control group is" : "the host has",
              least >> 20);
}

}  // namespace shoal::runtime
