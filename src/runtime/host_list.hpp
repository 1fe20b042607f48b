// Hosts as users name them, on the command line and in host files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/job_spec.hpp"

namespace shoal::runtime {

inline constexpr std::uint32_t hosts_max = 1 << 16;
inline constexpr std::uint32_t ranks_max = 1 << 20;

// Throws an Error unless it is one.
void check_host_name(std::string_view name);

// Hosts in the order of their first mention. Names that differ only in letter case are one host.
class HostList {
 public:
  // The slots of a repeated name add up. Returns the host's place in the list.
  HostId add(const HostSpec& host);
  // One line of a host file: "name", "name:4", "name slots=4 spare". It may be blank or a comment.
  void add_line(std::string_view line);
  // Such lines, joined by commas.
  void add_list(std::string_view list);
  // Reports a mistake as "FILE:LINE: cause".
  void add_file(const std::string& path);

  std::optional<HostId> find(std::string_view name) const;
  const std::vector<HostSpec>& hosts() const { return hosts_; }
  bool empty() const { return hosts_.empty(); }

 private:
  std::vector<HostSpec> hosts_;
  std::unordered_map<std::string, HostId> ids_;
};

// Those of such a list.
std::vector<HostSpec> hosts_in(std::string_view list);

}  // namespace shoal::runtime
