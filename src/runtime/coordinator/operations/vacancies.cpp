#include "runtime/coordinator/operations/vacancies.hpp"

#include <algorithm>

#include "runtime/host_list.hpp"

namespace shoal::runtime {

Vacancies::Vacancies(const Roster& roster, const std::set<HostId>& closed, bool spares_first)
    : roster_(roster), is_open_(roster.hosts.size()), load_(roster.hosts.size()) {
  for (const std::uint32_t index : roster.present) {
    if (roster.ranks[index].working) put(roster.ranks[index].host);
  }
  for (std::uint32_t id = 0; id < roster.hosts.size(); ++id) {
    const Roster::Host& host = roster.hosts[id];
    if (host.standing == Roster::Host::Standing::member &&
        host.state != Roster::Host::State::gone && !closed.contains(HostId{id})) {
      open_.push_back(HostId{id});
      is_open_[id] = true;
    }
  }
  std::ranges::stable_partition(
      open_, [&](HostId host) { return roster.host(host).spec.spare == spares_first; });
}

bool Vacancies::is_open(HostId host) const { return is_open_[static_cast<std::size_t>(host)]; }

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

void Vacancies::put(HostId host, std::int64_t ranks) {
  load_[static_cast<std::size_t>(host)] += ranks;
  if (ranks < 0) bids_.clear();
}

bool Vacancies::is_worse(const Bid& one, const Bid& other, std::uint64_t ranks) const {
  const std::uint64_t slots = roster_.host(open_[one.place]).spec.slots;
  const std::uint64_t other_slots = roster_.host(open_[other.place]).spec.slots;
  // All that have free slots for them count as just full.
  const std::uint64_t fullness = std::max(one.load + ranks, slots) * other_slots;
  const std::uint64_t other_fullness = std::max(other.load + ranks, other_slots) * slots;
  return std::pair(fullness, one.place) > std::pair(other_fullness, other.place);
}

std::optional<HostId> Vacancies::take(std::uint64_t ranks) {
  const auto worse = [&](const Bid& one, const Bid& other) { return is_worse(one, other, ranks); };
  const auto [entry, is_new] = bids_.try_emplace(ranks);
  std::vector<Bid>& bids = entry->second;
  for (std::uint32_t place = 0; is_new && place < open_.size(); ++place) {
    bids.push_back({place, load(open_[place])});
    std::ranges::push_heap(bids, worse);
  }
  while (!bids.empty()) {
    const HostId host = open_[bids.front().place];
    if (bids.front().load == load(host) && has_room(host, ranks)) {
      put(host, static_cast<std::int64_t>(ranks));
      return host;
    }
    std::ranges::pop_heap(bids, worse);
    if (has_room(host, ranks)) {
      bids.back().load = load(host);
      std::ranges::push_heap(bids, worse);
    } else {
      bids.pop_back();
    }
  }
  return std::nullopt;
}

}  // namespace shoal::runtime
