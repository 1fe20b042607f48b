#include "mpi/comm/plan.hpp"

#include <map>
#include <unordered_map>

namespace shoal::mpi {
namespace {

Ref<const Plan> plan_for(const Group& group, const control::HostMap& hosts, bool crowded) {
  if (group.is_first(hosts.size())) return make_ref<Plan>(hosts, crowded);
  control::HostMap by_rank;
  for (int rank = 0; rank < group.size(); ++rank) by_rank.append(hosts[group[rank].index]);
  return make_ref<Plan>(std::move(by_rank), crowded);
}

}  // namespace

void Series::enrol(Planner& planner, const Group& group, std::uint64_t serial,
                   Ref<const Plan> plan) {
  plan_ = std::move(plan);
  planner_ = &planner;
  group_ = &group;
  serial_ = serial;
  // No one coordinator hears from all members of a group that spans jobs.
  if (group.size() > 1 && group.is_within(group[0].job)) planner.series_.push_back(*this);
}

SeriesRecord Series::record() const {
  SeriesRecord record{
      serial_, started_, started_with_request_, {{0, plan_->hosts, plan_->crowded}}};
  for (const Change& change : coming_) {
    record.plans.push_back({change.collective, change.plan->hosts, change.plan->crowded});
  }
  return record;
}

void Series::resume(const SeriesRecord& record) {
  serial_ = record.serial;
  started_ = record.started;
  started_with_request_ = record.started_with_request;
  plan_ = make_ref<Plan>(record.plans.at(0).hosts, record.plans[0].crowded);
  for (const SeriesRecord::Change& change : std::span(record.plans).subspan(1)) {
    coming_.push_back({change.collective, make_ref<Plan>(change.hosts, change.crowded)});
  }
  end_proposal();
}

void Series::catch_up() {
  planner_->wait_until_([&] { return !proposed_; });
  if (!coming_.empty() && coming_.front().collective == started_) {
    plan_ = std::move(coming_.front().plan);
    coming_.erase(coming_.begin());
  }
  end_proposal();
}

void Series::propose(Ref<const Plan> plan) {
  proposed_ = std::move(plan);
  attention_at_ = started_;
}

// No earlier than the last change, for the member that named that one has not gone back.
void Series::accept_from(std::uint64_t collective) {
  if (!coming_.empty() && coming_.back().collective == collective) coming_.pop_back();
  coming_.push_back({collective, proposed_});
}

void Series::end_proposal() {
  proposed_ = nullptr;
  attention_at_ = coming_.empty() ? never : coming_.front().collective;
}

Planner::~Planner() {
  while (!series_.empty()) series_.pop_front();
}

// All members have taken the same decisions so far, so they agree on whether a plan is outdated.
std::vector<control::PlanChange> Planner::propose(const control::HostMap& hosts, bool crowded) {
  std::vector<control::PlanChange> proposals;
  std::unordered_map<const Group*, Ref<const Plan>> plans;  // duplicates share one
  for (Series& series : series_) {
    if (proposals.size() == proposals_max) break;
    const Group& group = *series.group_;
    Ref<const Plan>& plan = plans[&group];
    if (!plan) plan = plan_for(group, hosts, crowded);
    if (series.last_agreed().says(plan->hosts, crowded)) continue;
    series.propose(plan);
    proposals.push_back({group[0].bits(), series.serial_, static_cast<std::uint32_t>(group.size()),
                         series.started_});
  }
  return proposals;
}

void Planner::adopt(std::span<const control::PlanChange> changes) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> first_collectives;
  for (const control::PlanChange& change : changes) {
    first_collectives[{change.leader, change.serial}] = change.collective;
  }
  for (Series& series : series_) {
    if (!series.proposed_) continue;
    const auto decision = first_collectives.find({(*series.group_)[0].bits(), series.serial_});
    if (decision != first_collectives.end()) series.accept_from(decision->second);
    series.end_proposal();
  }
}

}  // namespace shoal::mpi
