#include "runtime/cpu_quota.hpp"

#include <algorithm>
#include <fstream>
#include <vector>

#include "base/words.hpp"

namespace shoal::runtime {
namespace {

std::vector<std::string> lines_of(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

bool lists_cpu(std::string_view controllers) {
  return std::ranges::count(split(controllers, ","), "cpu") > 0;
}

// A line of /proc/self/cgroup is "ID:CONTROLLERS:PATH"; version 2 lists no controllers.
std::optional<std::string> own_group(const std::vector<std::string>& lines, bool is_version_2) {
  for (const std::string& line : lines) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (is_version_2 ? controllers.empty() : lists_cpu(controllers)) return line.substr(second + 1);
  }
  return std::nullopt;
}

// No limit is "max" in version 2, and -1 in version 1.
std::optional<double> quota_of(const std::string& folder, bool is_version_2) {
  double quota = 0;
  double period = 0;
  if (is_version_2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> cpu_quota_cores(const std::string& root) {
  const std::vector<std::string> groups = lines_of(root + "/proc/self/cgroup");
  std::optional<double> least;
  // A line is "ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS... - TYPE SOURCE SUPER_OPTIONS".
  for (const std::string& line : lines_of(root + "/proc/self/mountinfo")) {
    if (line.find(" - cgroup") == std::string::npos) continue;
    const std::vector<std::string> fields = split(line, " ");
    const bool is_version_2 = line.find(" - cgroup2 ") != std::string::npos;
    if (fields.size() < 5 || !(is_version_2 || lists_cpu(fields.back()))) continue;
    const std::optional<std::string> group = own_group(groups, is_version_2);
    // In a container, the mount shows only the part of the tree below its root.
    const std::string mount_root = fields[3] == "/" ? "" : fields[3];
    if (!group || !(*group + '/').starts_with(mount_root + '/')) continue;
    // The limit of every ancestor holds too.
    for (std::string path = group->substr(mount_root.size());; path.erase(path.rfind('/'))) {
      if (const auto quota =
              quota_of(std::string(root).append(fields[4]).append(path), is_version_2)) {
        least = std::min(*quota, least.value_or(*quota));
      }
      if (path.empty()) break;
    }
  }
  return least;
}

}  // namespace shoal::runtime
