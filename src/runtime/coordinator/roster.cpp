#include "runtime/coordinator/roster.hpp"

#include <algorithm>
#include <iterator>
#include <span>

#include "base/words.hpp"
#include "runtime/host_list.hpp"

namespace shoal::runtime {
namespace {

// Says whether it was there.
bool leave_host(Roster& roster, std::uint32_t index) {
  const auto entry = roster.residents.find(roster.ranks[index].host);
  if (entry == roster.residents.end() || entry->second.erase(index) == 0) return false;
  if (entry->second.empty()) roster.residents.erase(entry);
  return true;
}

}  // namespace

std::optional<HostId> Roster::find_host(std::string_view name) const {
  const std::string wanted = lower_case(name);
  for (const auto* const names : {&hosts_by_name, &hosts_by_own_name}) {
    if (const auto entry = names->find(wanted); entry != names->end()) return entry->second;
  }
  return std::nullopt;
}

HostId Roster::add_host(Host host) {
  const auto id = static_cast<HostId>(hosts.size());
  hosts_by_name.try_emplace(lower_case(host.spec.name), id);
  hosts.push_back(std::move(host));
  return id;
}

// Where several daemons share a machine, the name means the first of their hosts.
void Roster::note_own_name(HostId id, std::string_view name) {
  if (name.empty()) return;
  HostId& meant = hosts_by_own_name.try_emplace(lower_case(name), id).first->second;
  meant = std::min(meant, id);
}

std::uint32_t Roster::add_rank(Rank rank) {
  const auto index = static_cast<std::uint32_t>(ranks.size());
  present.insert(present.end(), index);
  residents[rank.host].insert(index);
  ranks.push_back(std::move(rank));
  return index;
}

void Roster::relocate(std::uint32_t index, HostId to) {
  if (leave_host(*this, index)) residents[to].insert(index);
  ranks[index].host = to;
}

void Roster::note_exit(std::uint32_t index) {
  ranks[index].exited = true;
  present.erase(index);
  leave_host(*this, index);
}

std::vector<std::uint32_t> Roster::ranks_on(HostId id) const {
  const auto entry = residents.find(id);
  if (entry == residents.end()) return {};
  return {entry->second.begin(), entry->second.end()};
}

std::vector<std::uint32_t> Roster::active_ranks() const {
  std::vector<std::uint32_t> found;
  std::ranges::copy_if(present, std::back_inserter(found),
                       [&](std::uint32_t index) { return !ranks[index].ended(); });
  return found;
}

control::HostMap Roster::placement(std::uint32_t first) const {
  control::HostMap map;
  HostId last{};
  for (const Rank& rank : std::span(ranks).subspan(first)) {
    // Where a rank was that has left says nothing, and would only make the map longer.
    if (!rank.has_left) last = rank.host;
    map.append(last);
  }
  return map;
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

std::string cause_lines(const control::Outcome& outcome) {
  std::string lines;
  for (const std::string& cause : outcome.causes) lines += "\n  " + cause;
  return lines;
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
