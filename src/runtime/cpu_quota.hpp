#pragma once

#include <optional>
#include <string>

namespace shoal::runtime {

// How many cores' worth of time this process's cgroups allow, of version 1 or 2, if they set a
// limit. /proc and the cgroup file systems are looked for under `root`.
std::optional<double> cpu_quota_cores(const std::string& root = "");

}  // namespace shoal::runtime
