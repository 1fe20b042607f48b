#include "runtime/host_plan.hpp"

#include "control/rank_fields.hpp"
#include "runtime/job_fields.hpp"

namespace shoal::runtime {

using control::Archive;

void fields(Archive& archive, Application& application) {
  archive(application.command, application.environment, application.working_directory,
          application.withheld, application.folders, application.may_lack_directory);
}

void fields(Archive& archive, BindingSpec& binding) {
  archive(binding.bind_to, binding.map_by, binding.cores_per_rank, binding.hwthreads_are_cores,
          binding.report, binding.ranks_per_object, binding.number_by_object);
}

static void fields(Archive& archive, PlannedRank& rank) {
  archive(rank.index, rank.application, rank.reads_input);
}

static void fields(Archive& archive, HostPlan& plan) {
  archive(plan.job, plan.size, plan.universe_size, plan.placement, plan.applications,
          plan.environment, plan.binding, plan.on_failure, plan.terminal.present,
          plan.terminal.rows, plan.terminal.columns, plan.output_folder, plan.output_window_bytes,
          plan.host_name, plan.ranks, plan.network, plan.adopts, plan.trace_events);
}

static void fields(Archive& archive, Cohort::Member& member) {
  auto& [rank, size, local_rank, local_size, application_number, universe_size] = member.place;
  archive(member.index, rank, size, local_rank, local_size, application_number, universe_size);
}

static void fields(Archive& archive, Cohort& cohort) {
  archive(cohort.application, cohort.replaces, cohort.members);
}

std::vector<std::uint8_t> encode(const Cohort& cohort) { return control::to_body(cohort); }

Cohort decode_cohort(std::span<const std::uint8_t> bytes) {
  return control::from_body<Cohort>(bytes);
}

std::vector<std::uint8_t> encode(const HostPlan& plan) { return control::to_body(plan); }

HostPlan decode_host_plan(std::span<const std::uint8_t> bytes) {
  return control::from_body<HostPlan>(bytes);
}

}  // namespace shoal::runtime
