#include "runtime/placement.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"

namespace shoal::runtime {
namespace {

using Order = PlacementRules::Order;
using Sequence = std::vector<HostId>;

// What a host offers to one placement.
struct Offer {
  HostId host{};
  std::uint32_t slots = 1;
  std::uint32_t free = 1;  // slots left before the placement wraps round
};

std::uint64_t free_slots(const std::vector<Offer>& offers) {
  std::uint64_t sum = 0;
  for (const Offer& offer : offers) sum += offer.free;
  return sum;
}

// The same ranks on the same hosts, numbered in `order`.
Sequence renumbered(const Sequence& sequence, Order order) {
  std::unordered_map<HostId, std::uint32_t> seen;
  std::vector<std::pair<std::uint32_t, HostId>> keyed;
  std::unordered_map<HostId, std::uint32_t> first_use;
  for (const HostId host : sequence) {
    const auto place = first_use.try_emplace(host, first_use.size()).first->second;
    keyed.emplace_back(order == Order::by_host ? seen[host]++ : place, host);
  }
  std::ranges::stable_sort(keyed, {}, [](const auto& entry) { return entry.first; });
  Sequence result;
  for (const auto& entry : keyed) result.push_back(entry.second);
  return result;
}

class Placer {
 public:
  Placer(const HostList& job_hosts, const PlacementRules& rules)
      : job_hosts_(job_hosts), rules_(rules), all_(job_hosts), taken_(job_hosts.hosts().size()) {}

  // The offers of a program's own hosts, which join the job's.
  std::vector<Offer> own_offers(const HostList& hosts) {
    std::vector<Offer> offers;
    for (const HostSpec& host : hosts.hosts()) {
      const std::optional<HostId> listed = job_hosts_.find(host.name);
      const HostId id = listed ? *listed : all_.add(host);
      // A bare name picks a host from the job's list, with the slots that it has there.
      const std::uint32_t slots = slots_of(listed && host.slots == 1 ? spec(id) : host);
      if (!host.spare) offers.push_back({id, slots, slots});
    }
    taken_.resize(all_.hosts().size());
    return offers;
  }

  // What is left of the job's hosts.
  std::vector<Offer> job_offers() {
    std::vector<Offer> offers;
    for (std::uint32_t index = 0; index < job_hosts_.hosts().size(); ++index) {
      const HostSpec& host = job_hosts_.hosts()[index];
      const std::uint32_t slots = slots_of(host);
      if (!host.spare)
        offers.push_back({HostId{index}, slots, slots - std::min(slots, taken_[index])});
    }
    return offers;
  }

  Sequence place(std::uint64_t ranks, std::vector<Offer> offers) {
    if (offers.empty())
      fail(ErrorClass::arg, "every host is a spare, so none is left for the ranks");
    placed_ += ranks;
    if (placed_ > ranks_max) fail(ErrorClass::arg, "a job has at most {} ranks", ranks_max);
    if (!rules_.oversubscribe && ranks > free_slots(offers)) {
      fail(ErrorClass::arg,
           "{} ranks do not fit in {} slots, and oversubscribing is turned off; lower -n, or give "
           "the hosts more slots, as in a:4",
           ranks, free_slots(offers));
    }
    Sequence sequence;
    while (sequence.size() < ranks) {
      std::erase_if(offers, [&](const Offer& offer) { return room(offer.host) == 0; });
      if (offers.empty()) {
        fail(ErrorClass::arg, "{} ranks do not fit: the hosts' max_slots leave room for {}", ranks,
             sequence.size());
      }
      fill(sequence, ranks, offers);
      for (Offer& offer : offers) offer.free = offer.slots;
    }
    return rules_.rank_by ? renumbered(sequence, *rules_.rank_by) : sequence;
  }

  const std::vector<HostSpec>& hosts() const { return all_.hosts(); }

  std::uint32_t slots() const {
    std::uint64_t sum = 0;
    for (const HostSpec& host : hosts())
      sum += host.spare ? 0 : std::max(host.slots, slots_of(host));
    return std::min<std::uint64_t>(sum, ranks_max);
  }

 private:
  const HostSpec& spec(HostId host) const { return hosts()[static_cast<std::size_t>(host)]; }
  std::uint32_t& taken(HostId host) { return taken_[static_cast<std::size_t>(host)]; }
  std::uint32_t room(HostId host) { return spec(host).ranks_max.value_or(ranks_max) - taken(host); }

  std::uint32_t slots_of(const HostSpec& host) const {
    return rules_.ranks_per_host ? rules_.ranks_per_host : host.slots;
  }

  // Uses each free slot at most once.
  void fill(Sequence& sequence, std::uint64_t ranks, std::vector<Offer> open) {
    while (!open.empty() && sequence.size() < ranks) {
      for (Offer& offer : open) {
        offer.free = std::min(offer.free, room(offer.host));
        const std::uint64_t turn = rules_.map_by == Order::by_host ? 1 : offer.free;
        const std::uint32_t count =
            std::min<std::uint64_t>({turn, offer.free, ranks - sequence.size()});
        sequence.insert(sequence.end(), count, offer.host);
        offer.free -= count;
        taken(offer.host) += count;
      }
      std::erase_if(open, [](const Offer& offer) { return offer.free == 0; });
    }
  }

  const HostList& job_hosts_;
  const PlacementRules& rules_;
  HostList all_;
  std::vector<std::uint32_t> taken_;  // by host
  std::uint64_t placed_ = 0;
};

// The programs without hosts of their own are placed as one, and then cut apart.
void place_on_job_hosts(Placer& placer, const std::vector<ProgramDemand>& programs,
                        std::vector<Sequence>& sequences) {
  std::uint64_t asked = 0;
  std::uint64_t open_programs = 0;
  for (const ProgramDemand& program : programs) {
    if (!program.hosts.empty()) continue;
    asked += program.ranks;
    open_programs += program.ranks == 0 ? 1 : 0;
  }
  if (asked + open_programs == 0) return;
  const std::vector<Offer> offers = placer.job_offers();
  std::uint64_t left =
      open_programs ? std::max(free_slots(offers), asked + open_programs) - asked : 0;
  const Sequence sequence = placer.place(asked + left, offers);
  auto next = sequence.begin();
  for (std::size_t index = 0; index < programs.size(); ++index) {
    if (!programs[index].hosts.empty()) continue;
    std::uint64_t ranks = programs[index].ranks;
    if (ranks == 0) {
      ranks = left / std::max<std::uint64_t>(open_programs--, 1);
      left -= ranks;
    }
    sequences[index].assign(next, next + static_cast<std::ptrdiff_t>(ranks));
    next += static_cast<std::ptrdiff_t>(ranks);
  }
}

}  // namespace

Placement place_ranks(const HostList& job_hosts, const std::vector<ProgramDemand>& programs,
                      const PlacementRules& rules) {
  Placer placer(job_hosts, rules);
  std::vector<Sequence> sequences(programs.size());
  for (std::size_t index = 0; index < programs.size(); ++index) {
    const ProgramDemand& program = programs[index];
    if (program.hosts.empty()) continue;
    const std::vector<Offer> offers = placer.own_offers(program.hosts);
    sequences[index] = placer.place(program.ranks ? program.ranks : free_slots(offers), offers);
  }
  place_on_job_hosts(placer, programs, sequences);

  Placement placement{placer.hosts(), {}, placer.slots()};
  for (std::uint32_t index = 0; index < sequences.size(); ++index) {
    for (const HostId host : sequences[index]) placement.ranks.push_back({index, host});
  }
  return placement;
}

}  // namespace shoal::runtime
