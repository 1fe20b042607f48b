#include "cli/job_builder.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/error.hpp"
#include "cli/flag_values.hpp"
#include "cli/foreign_variables.hpp"
#include "cli/host_flags.hpp"
#include "cli/job_environment.hpp"
#include "cli/program_check.hpp"
#include "control/rank_messages.hpp"
#include "runtime/allocation.hpp"
#include "runtime/binding.hpp"
#include "runtime/checkpoint/companions.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::cli {
namespace {

using runtime::JobSpec;

std::uint32_t count_objects(const Surroundings& surroundings, const runtime::BindingSpec& binding,
                            runtime::Level level) {
  return runtime::split_by(surroundings.topology(binding), level).size();
}

// An allocation that cannot be read matters only to a job that would take its hosts from there.
struct OwnAllocation {
  explicit OwnAllocation(const Surroundings& surroundings) {
    try {
      found = runtime::find_allocation(surroundings.environment);
    } catch (const Error& error) {
      fault = error.what();
    }
  }

  std::optional<runtime::Allocation> found;
  std::string fault;
};

// With no hosts named, the job takes those of its allocation. Without one it runs here, with a slot
// for each rank that the cores can hold.
void choose_default_hosts(Options& options, const Surroundings& surroundings,
                          const OwnAllocation& own) {
  const auto lacks_hosts = [](const ProgramOptions& program) {
    return program.demand.hosts.empty();
  };
  if (!options.hosts.empty() || std::ranges::none_of(options.programs, lacks_hosts)) return;
  if (!lacks_hosts(options.programs.front())) {
    options.hosts = std::exchange(options.programs.front().demand.hosts, {});
    return;
  }
  const runtime::BindingSpec& binding = options.job.binding;
  const auto ranks_that_fit = [&] {
    const std::uint32_t cores = count_objects(surroundings, binding, runtime::core_level(binding));
    return std::max(cores / std::max(binding.cores_per_rank, 1U), 1U);
  };
  // A job that a rank starts stays on that rank's host: the others are busy with the outer job.
  const bool stays =
      options.job.adopted_job || surroundings.environment.contains(control::daemon_socket_variable);
  if (!stays && !own.fault.empty()) {
    fail(ErrorClass::arg,
         "cannot take the hosts from the allocation: {}; -hosts or -f would name them instead",
         own.fault);
  }
  if (stays || !own.found) {
    options.hosts.add({surroundings.host_name, ranks_that_fit()});
    return;
  }
  // Most managers give a slot for each core, which is too many for ranks of several cores.
  const std::uint32_t slots_max =
      binding.cores_per_rank > 1 ? ranks_that_fit() : runtime::ranks_max;
  for (const runtime::HostSpec& host : own.found->hosts.hosts()) {
    options.hosts.add({host.name, std::min(host.slots, slots_max)});
  }
}

bool is_own_host(const std::string& name, const Surroundings& surroundings) {
  const auto first_label = [](const std::string& host) {
    return lower_case(host.substr(0, host.find('.')));
  };
  return first_label(name) == "localhost" ||
         first_label(name) == first_label(surroundings.host_name);
}

void leave_out_own_host(runtime::HostList& hosts, const Surroundings& surroundings) {
  if (hosts.empty()) return;
  runtime::HostList others;
  for (const runtime::HostSpec& host : hosts.hosts()) {
    if (!is_own_host(host.name, surroundings)) others.add(host);
  }
  if (others.empty()) fail(ErrorClass::arg, "--nolocal leaves no host; name others with -hosts");
  hosts = std::move(others);
}

runtime::Placement place_by_rules(Options& options, const Surroundings& surroundings) {
  if (!options.scattered_host.empty() && !options.has_mapping &&
      options.placement.ranks_per_host == 0) {
    pass_over(options, "the order of the -machinefile",
              text("{} gets its ranks in one run; --map-by seq follows the lines",
                   options.scattered_host));
  }
  std::vector<runtime::ProgramDemand> demands;
  demands.reserve(options.programs.size());
  for (ProgramOptions& program : options.programs) demands.push_back(std::move(program.demand));
  if (options.avoids_own_host) {
    leave_out_own_host(options.hosts, surroundings);
    for (runtime::ProgramDemand& demand : demands) leave_out_own_host(demand.hosts, surroundings);
  }
  return runtime::place_ranks(options.hosts, demands, options.placement);
}

// Without OMP_NUM_THREADS, OpenMP takes the cores that it is given.
std::uint32_t threads_of_a_rank(const JobSpec& job) {
  const auto variable = job.environment.find("OMP_NUM_THREADS");
  if (variable == job.environment.end()) return 0;
  return std::clamp<long>(std::strtol(variable->second.c_str(), nullptr, 10), 0,
                          runtime::ranks_max);
}

// As PE=N, if that is seen to fit: the other MPIs run a job that has too few cores.
void give_domains(Options& options, const Options::Domain& domain,
                  const Surroundings& surroundings) {
  JobSpec& job = options.job;
  const std::uint32_t cores = domain.cores > 0 ? domain.cores : threads_of_a_rank(job);
  if (cores == 0 || job.binding.bind_to == runtime::Level::none) return;
  std::vector<std::uint32_t> ranks(job.hosts.size());
  for (const runtime::RankSpec& rank : job.ranks) ++ranks[static_cast<std::size_t>(rank.host)];
  const bool is_like_this_host = std::ranges::any_of(
      job.hosts, [&](const auto& host) { return is_own_host(host.name, surroundings); });
  runtime::BindingSpec binding = job.binding;
  binding.cores_per_rank = cores;
  std::string obstacle = "mpiexec runs on none of the job's hosts, and cannot count their cores";
  for (const bool by_thread : {binding.hwthreads_are_cores, true}) {
    if (!is_like_this_host) break;
    binding.hwthreads_are_cores = by_thread;
    try {
      runtime::plan_binding(surroundings.topology(binding), binding, std::ranges::max(ranks));
      job.binding = binding;
      return;
    } catch (const Error&) {
      obstacle =
          text("{} rank(s) of {} cores do not fit on a host", std::ranges::max(ranks), cores);
    }
  }
  pass_over(options, domain.asker, obstacle + ", so the ranks share those that there are");
}

void place(Options& options, const Surroundings& surroundings, const OwnAllocation& own) {
  JobSpec& job = options.job;
  if (job.binding.ranks_per_object > 0 && options.placement.ranks_per_host == 0) {
    // Ranks are placed before any daemon runs, so every host is taken to be built like this one.
    const std::uint64_t objects = count_objects(surroundings, job.binding, job.binding.map_by);
    options.placement.ranks_per_host =
        std::min<std::uint64_t>(objects * job.binding.ranks_per_object, runtime::ranks_max);
  }
  job.binding.number_by_object = options.rank_order == Options::RankOrder::fill;
  if (options.rank_order == Options::RankOrder::round_robin) job.binding.ranks_per_object = 0;

  if (own.found) job.launcher.grant = runtime::grant_of(*own.found);
  choose_default_hosts(options, surroundings, own);
  runtime::Placement placement =
      lists_each_rank(options) ? place_as_listed(options) : place_by_rules(options, surroundings);
  job.hosts = std::move(placement.hosts);
  job.ranks = std::move(placement.ranks);

  const auto ranks = static_cast<std::uint32_t>(job.ranks.size());
  job.universe_size = options.universe_size.value_or(std::max(placement.slots, ranks));
  if (job.stdin_rank >= (job.restart ? job.restart->next_index : ranks)) {
    fail(ErrorClass::arg, "--stdin: there is no rank {} among {}", *job.stdin_rank, ranks);
  }
  if (options.domain) give_domains(options, *options.domain, surroundings);
  for (const std::string& warning : options.warnings) surroundings.warn(warning);
}

std::string absolute_path(const std::string& path, const Surroundings& surroundings) {
  if (path.empty()) return surroundings.working_directory;
  if (path.starts_with('/')) return path;
  return std::filesystem::path(surroundings.working_directory) / path;
}

void read_timeout_variable(JobSpec& job, const runtime::Environment& environment) {
  const auto variable = environment.find("MPIEXEC_TIMEOUT");
  if (variable == environment.end()) return;
  const std::string_view value = trimmed(variable->second);
  if (value.empty() || value == "-1") return;
  try {
    job.timeout = parse_duration(value);
  } catch (const Error& error) {
    fail(ErrorClass::arg, "MPIEXEC_TIMEOUT: {}", error.what());
  }
}

void choose_checkpoint_folder(JobSpec& job, const Surroundings& surroundings) {
  std::string& folder = job.checkpoints.folder;
  if (folder.empty() && (job.checkpoints.period || job.checkpoints.signal != 0)) {
    folder = job.name + ".checkpoint";
    std::ranges::replace(folder, '/', '_');
  }
  if (!folder.empty()) folder = absolute_path(folder, surroundings);
}

}  // namespace

Surroundings own_surroundings() {
  std::array<char, HOST_NAME_MAX + 1> host_name{};
  ::gethostname(host_name.data(), HOST_NAME_MAX);
  // This keeps the symbolic links in $PWD: the path behind them is often not there on other hosts.
  const std::unique_ptr<char, decltype(&std::free)> folder(::get_current_dir_name(), std::free);
  if (!folder) fail_with_errno("cannot tell the working directory");
  return {runtime::own_environment(), folder.get(), host_name[0] ? host_name.data() : "localhost",
          runtime::own_topology, shoal::warn};
}

JobSpec build_job(Options options, const Surroundings& surroundings) {
  const OwnAllocation own(surroundings);
  if (!options.job.adopted_job)
    read_foreign_variables(options, surroundings, own.found.has_value());
  JobSpec& job = options.job;
  for (const ProgramOptions& program : options.programs) {
    const std::string& folder =
        program.working_directory.empty() ? options.working_directory : program.working_directory;
    runtime::Application& application = job.applications.emplace_back();
    application.command = program.command;
    application.working_directory = absolute_path(folder, surroundings);
    std::error_code ignored;
    application.may_lack_directory =
        std::filesystem::equivalent(application.working_directory, ".", ignored);
    if (!job.adopted_job) check_program(application);
  }
  set_environments(job, options, surroundings);
  place(options, surroundings, own);
  if (!options.has_timeout) read_timeout_variable(job, surroundings.environment);
  if (job.name.empty()) job.name = std::filesystem::path(job.applications[0].command[0]).filename();
  choose_checkpoint_folder(job, surroundings);
  return std::move(job);
}

JobSpec rebuild_job(Options options, const Surroundings& surroundings) {
  JobSpec& job = options.job;
  const std::vector<runtime::RankSpec> saved = job.ranks;
  std::uint32_t& ranks = options.program().demand.ranks;
  if (ranks != 0 && ranks != saved.size()) {
    fail(ErrorClass::arg,
         "-n: the checkpoint has {} ranks, and a restart cannot change that; leave -n out",
         saved.size());
  }
  ranks = saved.size();
  options.universe_size = job.universe_size;
  if (job.binding.number_by_object && options.rank_order == Options::RankOrder::unsaid) {
    options.rank_order = Options::RankOrder::fill;
  }
  const Settings settings = renew_settings(job, options, surroundings);
  place(options, surroundings, OwnAllocation(surroundings));
  for (std::size_t index = 0; index < saved.size(); ++index) {
    job.ranks[index].application = saved[index].application;
  }
  if (settings.keep_shared_together) runtime::gather_companions(job, options.placement);
  if (!options.has_timeout) read_timeout_variable(job, surroundings.environment);
  choose_checkpoint_folder(job, surroundings);
  return std::move(job);
}

std::string describe_placement(const JobSpec& job) {
  std::vector<std::vector<unsigned>> ranks(job.hosts.size());
  for (unsigned rank = 0; rank < job.ranks.size(); ++rank) {
    ranks[static_cast<std::size_t>(job.ranks[rank].host)].push_back(
        job.restart ? job.restart->ranks[rank].index : rank);
  }
  std::string lines;
  for (std::size_t index = 0; index < job.hosts.size(); ++index) {
    const runtime::HostSpec& host = job.hosts[index];
    lines += text("{} slots={}{} ranks={}\n", host.name, host.slots, host.spare ? " spare" : "",
                  ranks[index].empty() ? "none" : ranges_text(ranks[index]));
  }
  return lines;
}

}  // namespace shoal::cli
