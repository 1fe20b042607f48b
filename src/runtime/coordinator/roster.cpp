#include "runtime/coordinator/roster.hpp"

#include <algorithm>
#include <numeric>

#include "base/words.hpp"

namespace shoal::runtime {

std::vector<std::uint32_t> Roster::ranks_on(HostId id) const {
  std::vector<std::uint32_t> found;
  for (std::uint32_t index = 0; index < ranks.size(); ++index) {
    if (ranks[index].host == id && !ranks[index].exited) found.push_back(index);
  }
  return found;
}

std::vector<std::uint32_t> Roster::all_ranks() const {
  std::vector<std::uint32_t> indices(ranks.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::vector<control::HostRun> Roster::placement() const {
  std::vector<control::HostRun> runs;
  for (const Rank& rank : ranks) {
    if (runs.empty() || runs.back().host != rank.host) runs.push_back({rank.host, 0});
    ++runs.back().ranks;
  }
  return runs;
}

bool Roster::crowded() const {
  return std::ranges::any_of(hosts, [](const Host& one) { return one.reachable() && one.crowded; });
}

std::string Roster::describe(std::uint32_t index) const {
  return text("rank {} on {}", index, host(ranks.at(index).host).name);
}

std::string rank_list(const std::vector<std::uint32_t>& indices) {
  constexpr std::size_t length_max = 60;
  const std::string list = ranges_text(indices);
  if (list.size() > length_max) return text("{} ranks", indices.size());
  return (indices.size() == 1 ? "rank " : "ranks ") + list;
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
