#include "runtime/coordinator/recovery.hpp"

#include <filesystem>

#include "base/words.hpp"
#include "runtime/checkpoint/companions.hpp"
#include "runtime/coordinator/operations/vacancies.hpp"

namespace shoal::runtime {
namespace {

std::vector<RankGroup> each_rank_alone(std::size_t ranks) {
  std::vector<RankGroup> groups(ranks);
  for (unsigned place = 0; place < ranks; ++place) groups[place] = {place};
  return groups;
}

void revive_own_hosts_if_last(std::vector<Roster::Host>& all, const Recovery::Hosts& hosts) {
  using State = Roster::Host::State;
  for (std::uint32_t id = 0; id < all.size(); ++id) {
    if (all[id].belongs() && all[id].state != State::gone && !hosts.closed.contains(HostId{id}))
      return;
  }
  for (const HostId host : hosts.own) all[static_cast<std::size_t>(host)].state = State::unused;
}

}  // namespace

void Recovery::note_checkpoint(JobSpec saved) {
  fallback_ = std::move(saved);
  restarts_ = 0;
}

Recovery::Plan Recovery::plan(Job::Past past, const Hosts& hosts) {
  if (restarts_++ == restarts_max_) {
    fail(ErrorClass::other,
         "the job has failed {} times in a row since {}, and ends; SHOAL_RESTARTS_MAX allows {} "
         "restarts",
         restarts_, describe_fallback(), restarts_max_);
  }
  for (Roster::Host& host : past.hosts) {
    using Standing = Roster::Host::Standing;
    if (host.standing == Standing::evicted) host.standing = Standing::drained;
  }
  revive_own_hosts_if_last(past.hosts, hosts);
  Plan plan{fallback_, std::move(past), "the job goes back to " + describe_fallback()};
  JobSpec& spec = plan.spec;
  spec.hosts.clear();
  Roster roster;
  for (const Roster::Host& host : plan.past.hosts) {
    spec.hosts.push_back(host.spec);
    roster.add_host(host);
  }

  Vacancies vacancies(roster, hosts.closed, true);
  std::vector<RankGroup> displaced;
  for (RankGroup& group : spec.restart&& keeps_companions_ ? companion_groups(spec.restart->ranks)
                                                           : each_rank_alone(spec.ranks.size())) {
    const HostId host = spec.ranks[group.front()].host;
    if (vacancies.is_open(host)) {
      vacancies.put(host, std::ssize(group));
    } else {
      displaced.push_back(std::move(group));
    }
  }
  std::set<HostId> stand_ins;
  std::set<std::uint32_t> moved;
  for (const RankGroup& group : displaced) {
    const std::optional<HostId> host = vacancies.take(group.size());
    if (!host) {
      fail(ErrorClass::other, "the job cannot go back to {}: no host with room is left",
           describe_fallback());
    }
    stand_ins.insert(*host);
    for (const unsigned place : group) {
      spec.ranks[place].host = *host;
      moved.insert(spec.restart ? spec.restart->ranks[place].index : place);
    }
  }
  if (!moved.empty()) {
    plan.words += text(", with {} on {}", rank_list({moved.begin(), moved.end()}),
                       host_list(roster, stand_ins));
  }
  return plan;
}

std::string Recovery::describe_fallback() const {
  if (!fallback_.restart) return "its start";
  const std::filesystem::path save = fallback_.restart->folder;
  return "its checkpoint in " + printable(save.parent_path().parent_path().string());
}

}  // namespace shoal::runtime
