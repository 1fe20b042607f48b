#include "runtime/cpu_quota.hpp"

#include <algorithm>
#include <fstream>

#include "runtime/cgroups.hpp"

namespace shoal::runtime {
namespace {

// No limit is "max" in version 2, and -1 in version 1.
std::optional<double> quota_of(const ControlGroup& group) {
  double quota = 0;
  double period = 0;
  if (group.is_version_2) {
    std::ifstream(group.folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(group.folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group.folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> cpu_quota_cores(const std::string& root) {
  std::optional<double> least;
  for (const ControlGroup& group : own_control_groups("cpu", root)) {
    if (const auto quota = quota_of(group)) least = std::min(*quota, least.value_or(*quota));
  }
  return least;
}

}  // namespace shoal::runtime
