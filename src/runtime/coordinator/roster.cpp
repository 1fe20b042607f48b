#include "runtime/coordinator/roster.hpp"

#include <algorithm>
#include <iterator>
#include <span>

#include "base/words.hpp"
#include "runtime/host_list.hpp"

namespace shoal::runtime {

std::optional<HostId> Roster::find_host(std::string_view name) const {
  const std::string wanted = lower_case(name);
  std::optional<HostId> by_own_name;
  for (std::uint32_t id = 0; id < hosts.size(); ++id) {
    if (lower_case(hosts[id].spec.name) == wanted) return HostId{id};
    const std::string& own = hosts[id].own_name;
    if (!by_own_name && !own.empty() && lower_case(own) == wanted) by_own_name = HostId{id};
  }
  return by_own_name;
}

std::vector<std::uint32_t> Roster::ranks_on(HostId id) const {
  std::vector<std::uint32_t> found;
  std::ranges::copy_if(present, std::back_inserter(found),
                       [&](std::uint32_t index) { return ranks[index].host == id; });
  return found;
}

std::vector<std::uint32_t> Roster::active_ranks() const {
  std::vector<std::uint32_t> found;
  std::ranges::copy_if(present, std::back_inserter(found),
                       [&](std::uint32_t index) { return !ranks[index].ended(); });
  return found;
}

std::vector<control::HostRun> Roster::placement(std::uint32_t first) const {
  std::vector<control::HostRun> runs;
  for (const Rank& rank : std::span(ranks).subspan(first)) {
    // Where a rank was that has left says nothing, and would only make the list longer.
    if (runs.empty() || (runs.back().host != rank.host && !rank.has_left)) {
      runs.push_back({rank.host, 0});
    }
    ++runs.back().ranks;
  }
  return runs;
}

std::uint32_t Roster::universe_size() const {
  std::uint64_t added = 0;
  for (const Host& one : std::span(hosts).subspan(first_hosts)) {
    if (one.belongs()) added += one.spec.slots;
  }
  return std::min<std::uint64_t>(first_universe_size + added, ranks_max);
}

bool Roster::crowded() const {
  return std::ranges::any_of(hosts, [](const Host& one) { return one.reachable() && one.crowded; });
}

std::string Roster::describe(std::uint32_t index) const {
  return text("rank {} on {}", index, name_of(ranks.at(index).host));
}

std::string rank_list(const std::vector<std::uint32_t>& indices) {
  constexpr std::size_t length_max = 60;
  const std::string list = ranges_text(indices);
  if (list.size() > length_max) return text("{} ranks", indices.size());
  return (indices.size() == 1 ? "rank " : "ranks ") + list;
}

std::string host_list(const Roster& roster, const std::set<HostId>& hosts) {
  constexpr std::size_t named_max = 16;
  std::string names;
  std::size_t named = 0;
  for (const HostId host : hosts) {
    if (named == named_max) return text("{} and {} more", names, hosts.size() - named);
    names += (named++ == 0 ? "" : ", ") + roster.name_of(host);
  }
  return names;
}

std::string printable_lines(std::string_view words) {
  std::string result;
  for (std::size_t start = 0, end = 0; start < words.size(); start = end + 1) {
    end = std::min(words.find('\n', start), words.size());
    result += (start == 0 ? "" : "\n  ") + printable(words.substr(start, end - start));
  }
  return result;
}

}  // namespace shoal::runtime
