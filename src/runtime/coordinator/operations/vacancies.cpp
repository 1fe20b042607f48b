#include "runtime/coordinator/operations/vacancies.hpp"

#include <algorithm>

#include "runtime/host_list.hpp"

namespace shoal::runtime {

Vacancies::Vacancies(const Roster& roster, const std::set<HostId>& closed, bool spares_first)
    : roster_(roster), load_(roster.hosts.size()) {
  for (const std::uint32_t index : roster.present) {
    if (roster.ranks[index].working) put(roster.ranks[index].host);
  }
  for (std::uint32_t id = 0; id < roster.hosts.size(); ++id) {
    const Roster::Host& host = roster.hosts[id];
    if (host.standing == Roster::Host::Standing::member &&
        host.state != Roster::Host::State::gone && !closed.contains(HostId{id})) {
      open_.push_back(HostId{id});
    }
  }
  std::ranges::stable_partition(
      open_, [&](HostId host) { return roster.host(host).spec.spare == spares_first; });
}

std::uint64_t Vacancies::free_slots(HostId host) const {
  const std::uint64_t slots = roster_.host(host).spec.slots;
  return slots - std::min(slots, load(host));
}

std::uint64_t Vacancies::free_slots() const {
  std::uint64_t sum = 0;
  for (const HostId host : open_) sum += free_slots(host);
  return sum;
}

bool Vacancies::has_room(HostId host, std::uint64_t ranks) const {
  return load(host) + ranks <= roster_.host(host).spec.ranks_max.value_or(ranks_max);
}

bool Vacancies::is_emptier(HostId one, std::uint64_t more, HostId other,
                           std::uint64_t other_more) const {
  return (load(one) + more) * roster_.host(other).spec.slots <
         (load(other) + other_more) * roster_.host(one).spec.slots;
}

std::optional<HostId> Vacancies::take(std::uint64_t ranks) {
  std::optional<HostId> best;
  for (const HostId host : open_) {
    if (!has_room(host, ranks)) continue;
    const bool fits = free_slots(host) >= ranks;
    if (fits || !best || is_emptier(host, ranks, *best, ranks)) best = host;
    if (fits) break;
  }
  if (best) put(*best, static_cast<std::int64_t>(ranks));
  return best;
}

}  // namespace shoal::runtime
