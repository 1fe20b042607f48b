#include "runtime/coordinator/operations/starting.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/words.hpp"
#include "runtime/host_list.hpp"
#include "runtime/host_plan.hpp"

namespace shoal::runtime {

void Starting::recruit(HostId host, Program program, std::uint32_t application_number) {
  recruits_.push_back({host, std::move(program), application_number});
  targets_.insert(host);
}

std::set<HostId> Starting::hosts_with_recruits(std::optional<std::uint32_t> without) const {
  std::set<HostId> hosts = targets_;
  for (const std::uint32_t index : roster_.active_ranks()) {
    if (index != without) hosts.insert(roster_.ranks[index].host);
  }
  return hosts;
}

Duration Starting::patience(std::uint32_t timeout_s) const {
  return timeout_s == 0 ? settings_.operation_timeout : std::chrono::seconds(timeout_s);
}

void Starting::then_start_world() {
  if (roster_.present.size() + recruits_.size() > ranks_max ||
      roster_.ranks.size() + recruits_.size() > INT32_MAX) {
    throw Error(ErrorClass::arg, text("a job has at most {} ranks at a time", ranks_max));
  }
  then_launch();
  then_widen(hosts_with_recruits());
  then_start({.size = static_cast<std::uint32_t>(recruits_.size()),
              .first_label = static_cast<std::uint32_t>(roster_.ranks.size())});
}

void Starting::then_start(const Prospect& prospect) {
  then(
      Stage::start, [=, this] { start(prospect); },
      [=, this] { return prospect.is_standby || have_joined(); }, [this] { fail_for_laggards(); });
}

void Starting::start(const Prospect& prospect) {
  allow(settings_.start_timeout);
  std::map<HostId, std::uint32_t> local_sizes;
  std::map<HostId, std::uint32_t> local_ranks;
  for (const Recruit& one : recruits_) ++local_sizes[one.host];
  const std::size_t ranks = roster_.active_ranks().size() + (prospect.replaces ? 0 : prospect.size);
  universe_size_ = std::max<std::size_t>(roster_.universe_size(), ranks);

  std::map<std::pair<HostId, std::uint32_t>, Cohort> cohorts;  // by application number too
  for (std::uint32_t place = 0; place < recruits_.size(); ++place) {
    Recruit& one = recruits_[place];
    if (one.candidate != 0) continue;
    one.candidate = roster_.next_candidate++ | control::first_candidate;
    roster_.candidates[one.candidate] = {one.host, one.program, prospect.first_label + place,
                                         prospect.is_standby};
    Cohort& cohort = cohorts[{one.host, one.application_number}];
    if (cohort.members.empty()) cohort = {*one.program, prospect.replaces, {}};
    cohort.members.push_back({one.candidate,
                              {prospect.first_rank + place, prospect.size, local_ranks[one.host]++,
                               local_sizes[one.host], one.application_number, universe_size_}});
  }
  for (const auto& [key, cohort] : cohorts) {
    effects_.send(key.first, control::Launch{encode(cohort)});
  }
}

bool Starting::have_joined() const {
  return none_is(recruits_, [this](const Recruit& one) {
    const auto entry = roster_.candidates.find(one.candidate);
    return entry == roster_.candidates.end() || !entry->second.joined;
  });
}

void Starting::fail_for_laggards() {
  for (const Recruit& one : recruits_) {
    if (roster_.candidates.at(one.candidate).joined) continue;
    fail(ErrorClass::other,
         text("{} on {} has not called MPI_Init within SHOAL_START_TIMEOUT, {} s",
              in_quotes(one.program->command.at(0)), roster_.name_of(one.host),
              settings_.start_timeout.count()));
  }
}

void Starting::on_candidate_lost(std::uint32_t index, const std::string& cause) {
  if (std::ranges::count(recruits_, index, &Recruit::candidate) > 0) fail(ErrorClass::other, cause);
}

// A standby that is not yet fed can wait for another turn.
void Starting::take_back() {
  for (const Recruit& one : recruits_) {
    const auto entry = roster_.candidates.find(one.candidate);
    if (entry == roster_.candidates.end()) continue;
    if (entry->second.is_standby && stage_ < Stage::copy) continue;
    roster_.standbys_missing += entry->second.is_standby;
    owner_.dismiss(one.candidate);
  }
}

control::Admitted Starting::admission(control::Origin origin) const {
  control::Admitted common;
  common.origin = origin;
  common.universe_size = universe_size_;
  common.job_crowded = roster_.crowded();
  common.paused = roster_.paused;
  common.widened = roster_.several_hosts;
  return common;
}

void Starting::forget_candidate(std::uint32_t index) {
  roster_.candidates.erase(index);
  effects_.process_gone(index);
}

void Starting::install_world(control::Origin origin, std::uint32_t parent) {
  pass_the_point_of_return();
  const auto first = static_cast<std::uint32_t>(roster_.ranks.size());
  std::map<HostId, std::vector<control::Promotion>> promotions;
  for (const Recruit& one : recruits_) {
    const Roster::Candidate& candidate = roster_.candidates.at(one.candidate);
    roster_.host(one.host).crowded |= candidate.crowded;
    const control::Newcomer role{one.application_number, false};
    const std::uint32_t index = owner_.enrol({.host = one.host,
                                              .role = role,
                                              .program = one.program,
                                              .world = first,
                                              .pid = candidate.pid,
                                              .joined = true});
    promotions[one.host].push_back({one.candidate, index, role});
    outcome_.ranks.push_back(index);
    forget_candidate(one.candidate);
  }
  control::Admitted common = admission(origin);
  common.parent = parent;
  common.first = first;
  common.placement = roster_.placement(first);
  for (auto& [host, list] : promotions)
    effects_.send(host, control::Install{std::move(list), common});
}

}  // namespace shoal::runtime
