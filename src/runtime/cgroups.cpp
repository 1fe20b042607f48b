#include "runtime/cgroups.hpp"

#include <algorithm>
#include <fstream>
#include <optional>

#include "base/words.hpp"

namespace shoal::runtime {
namespace {

std::vector<std::string> lines_of(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

bool lists(std::string_view controllers, std::string_view controller) {
  return std::ranges::count(split(controllers, ","), controller) > 0;
}

// A line of /proc/self/cgroup is "ID:CONTROLLERS:PATH"; version 2 lists no controllers.
std::optional<std::string> own_group(const std::vector<std::string>& lines,
                                     std::string_view controller, bool is_version_2) {
  for (const std::string& line : lines) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (is_version_2 ? controllers.empty() : lists(controllers, controller)) {
      return line.substr(second + 1);
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<ControlGroup> own_control_groups(std::string_view controller, const std::string& root) {
  const std::vector<std::string> groups = lines_of(root + "/proc/self/cgroup");
  std::vector<ControlGroup> found;
  // A line is "ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS... - TYPE SOURCE SUPER_OPTIONS".
  for (const std::string& line : lines_of(root + "/proc/self/mountinfo")) {
    if (line.find(" - cgroup") == std::string::npos) continue;
    const std::vector<std::string> fields = split(line, " ");
    const bool is_version_2 = line.find(" - cgroup2 ") != std::string::npos;
    if (fields.size() < 5 || !(is_version_2 || lists(fields.back(), controller))) continue;
    const std::optional<std::string> group = own_group(groups, controller, is_version_2);
    // In a container, the mount shows only the part of the tree below its root.
    const std::string mount_root = fields[3] == "/" ? "" : fields[3];
    if (!group || !(*group + '/').starts_with(mount_root + '/')) continue;
    for (std::string path = group->substr(mount_root.size());; path.erase(path.rfind('/'))) {
      found.push_back({std::string(root).append(fields[4]).append(path), is_version_2});
      if (path.empty()) break;
    }
  }
  return found;
}

}  // namespace shoal::runtime
