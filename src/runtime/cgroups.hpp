#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shoal::runtime {

struct ControlGroup {
  std::string folder;
  bool is_version_2 = false;
};

// This process's groups for a controller such as "cpu", and their ancestors, whose limits hold too.
// /proc and the cgroup file systems are looked for under `root`.
std::vector<ControlGroup> own_control_groups(std::string_view controller, const std::string& root);

}  // namespace shoal::runtime
