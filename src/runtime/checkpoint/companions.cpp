#include "runtime/checkpoint/companions.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/words.hpp"

namespace shoal::runtime {

// Companions name each other, and a companion's companions belong to the group too.
std::vector<RankGroup> companion_groups(const std::vector<SavedRank>& ranks) {
  std::vector<RankGroup> groups;
  std::vector<bool> seen(ranks.size());
  for (unsigned first = 0; first < ranks.size(); ++first) {
    if (seen[first]) continue;
    seen[first] = true;
    RankGroup& group = groups.emplace_back(RankGroup{first});
    for (std::size_t next = 0; next < group.size(); ++next) {
      for (const std::uint32_t other : ranks[group[next]].companions) {
        if (!seen.at(other)) group.push_back(other);
        seen[other] = true;
      }
    }
    std::ranges::sort(group);
  }
  std::ranges::stable_sort(groups, std::greater{}, &RankGroup::size);
  return groups;
}

namespace {

// What is left of each host's share of the ranks, and of its limit.
class HostRoom {
 public:
  HostRoom(const JobSpec& job, const PlacementRules& rules)
      : share_(job.hosts.size()), limit_(job.hosts.size()) {
    for (const RankSpec& rank : job.ranks) ++share_[static_cast<std::size_t>(rank.host)];
    for (std::size_t host = 0; host < job.hosts.size(); ++host) {
      const HostSpec& spec = job.hosts[host];
      if (spec.spare) continue;
      const std::uint32_t slots = rules.ranks_per_host ? rules.ranks_per_host : spec.slots;
      limit_[host] =
          std::min(spec.ranks_max.value_or(ranks_max), rules.oversubscribe ? ranks_max : slots);
      share_[host] = std::min(std::max<std::int64_t>(share_[host], slots), limit_[host]);
      by_share_.emplace(-share_[host], host);
    }
  }

  // `wanted` if the ranks fit its share, and otherwise the host with the most left.
  std::optional<HostId> take(HostId wanted, std::int64_t ranks) {
    auto host = static_cast<std::size_t>(wanted);
    if (share_[host] < ranks) {
      const auto roomiest = std::ranges::find_if(
          by_share_, [&](const auto& entry) { return limit_[entry.second] >= ranks; });
      if (roomiest == by_share_.end()) return std::nullopt;
      host = roomiest->second;
    }
    by_share_.erase({-share_[host], host});
    share_[host] -= ranks;
    limit_[host] -= ranks;
    by_share_.emplace(-share_[host], host);
    return static_cast<HostId>(host);
  }

 private:
  std::vector<std::int64_t> share_;
  std::vector<std::int64_t> limit_;
  std::set<std::pair<std::int64_t, std::size_t>> by_share_;
};

}  // namespace

void gather_companions(JobSpec& job, const PlacementRules& rules) {
  if (!job.restart) return;
  HostRoom room(job, rules);
  for (const RankGroup& group : companion_groups(job.restart->ranks)) {
    const std::optional<HostId> host =
        room.take(job.ranks[group.front()].host, static_cast<std::int64_t>(group.size()));
    if (!host) {
      fail(
          ErrorClass::arg,
          "ranks {} share an MPI_COMM_TYPE_SHARED communicator, and no host has room for them all; "
          "SHOAL_KEEP_SHARED_TOGETHER=0 lets them part",
          ranges_text(group));
    }
    for (const unsigned index : group) job.ranks[index].host = *host;
  }
}

}  // namespace shoal::runtime
