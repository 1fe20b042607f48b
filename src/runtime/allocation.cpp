#include "runtime/allocation.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/error.hpp"
#include "base/words.hpp"
#include "runtime/slurm_job.hpp"
#include "runtime/text_file.hpp"

namespace shoal::runtime {
namespace {

using Manager = Allocation::Manager;

struct BatchVariable {
  std::string_view name;
  std::string value;  // trimmed; empty if it is not set

  explicit operator bool() const { return !value.empty(); }

  // An Error that `reader` throws gets the variable's name in front.
  auto read(const auto& reader) const {
    try {
      return reader(value);
    } catch (const Error& error) {
      fail(ErrorClass::arg, "{}: {}", name, error.what());
    }
  }
};

// The first of these that is set.
BatchVariable variable_among(const Environment& environment,
                             std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto entry = environment.find(std::string(name));
    if (entry == environment.end() || trimmed(entry->second).empty()) continue;
    return {name, std::string(trimmed(entry->second))};
  }
  return {};
}

// Slurm.

// For a heterogeneous job, salloc sets each variable only with a component's number.
Environment with_first_component(Environment environment) {
  constexpr std::string_view suffix = "_HET_GROUP_0";
  for (const auto& [name, value] : environment) {
    if (name.ends_with(suffix))
      environment.emplace(name.substr(0, name.size() - suffix.size()), value);
  }
  return environment;
}

std::vector<std::string> slurm_names(const BatchVariable& list, const Environment& environment) {
  return list.read([&](const std::string& value) {
    std::vector<std::string> names = expand_node_list(value, environment);
    std::ranges::for_each(names, check_host_name);
    return names;
  });
}

// From such as "2(x3),1".
std::vector<std::uint32_t> slurm_counts(const std::string& list) {
  std::vector<std::uint32_t> counts;
  for (const std::string_view entry : split(list, ",")) {
    const std::size_t bracket = entry.ends_with(')') ? entry.find("(x") : std::string_view::npos;
    const std::uint64_t nodes =
        bracket == std::string_view::npos
            ? 1
            : parse_number(entry.substr(bracket + 2, entry.size() - bracket - 3), 1, hosts_max);
    if (counts.size() + nodes > hosts_max) {
      fail(ErrorClass::arg, "a job has at most {} hosts", hosts_max);
    }
    counts.insert(counts.end(), nodes, parse_number(entry.substr(0, bracket), 0, ranks_max));
  }
  return counts;
}

HostList slurm_hosts(const BatchVariable& list, const Environment& environment) {
  // Slurm has worked --ntasks, --ntasks-per-node and --cpus-per-task into the first. The script
  // that it writes for a job that has shrunk leaves only the second.
  const BatchVariable slots =
      variable_among(environment, {"SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"});
  if (!slots) fail(ErrorClass::arg, "{} is set, but SLURM_TASKS_PER_NODE is not", list.name);
  std::vector<std::uint32_t> counts = slots.read(slurm_counts);
  const BatchVariable width = variable_among(environment, {"SLURM_CPUS_PER_TASK"});
  if (width && slots.name == "SLURM_JOB_CPUS_PER_NODE") {
    const std::uint32_t cpus =
        width.read([](const std::string& value) { return parse_number(value, 1, ranks_max); });
    for (std::uint32_t& count : counts) count = std::max(count / cpus, 1U);
  }

  std::vector<std::string> names = slurm_names(list, environment);
  const std::size_t job_nodes = names.size();
  // In a step, the counts are the step's. Its list is only the second choice, because a batch
  // script inherits that of any step that submitted it.
  const BatchVariable step = variable_among(environment, {"SLURM_STEP_NODELIST"});
  if (names.size() != counts.size() && step) names = slurm_names(step, environment);
  if (names.size() != counts.size()) {
    fail(ErrorClass::arg, "{} has counts for {} nodes, but {} names {}", slots.name, counts.size(),
         list.name, job_nodes);
  }
  HostList hosts;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (counts[index] > 0) hosts.add({names[index], counts[index]});
  }
  if (hosts.empty()) fail(ErrorClass::arg, "{} gives no node a task", slots.name);
  return hosts;
}

// The others.

// A host on each line, once for each slot.
HostList hosts_of_node_file(const std::string& path) {
  HostList hosts;
  hosts.add_file(path);
  return hosts;
}

// The same on one line.
HostList hosts_of_words(const std::string& words) {
  HostList hosts;
  for (const std::string& name : split(words, " \t\n")) hosts.add_list(name);
  return hosts;
}

void add_counted_host(HostList& hosts, std::span<const std::string> words) {
  if (words.size() < 2) {
    fail(ErrorClass::arg, "the slot count of {} is missing", in_quotes(words.front()));
  }
  hosts.add_list(words[0] + ':' + words[1]);
}

// "a 4 b 2"
HostList hosts_of_pairs(const std::string& pairs) {
  HostList hosts;
  const std::vector<std::string> words = split(pairs, " \t\n");
  for (std::size_t index = 0; index < words.size(); index += 2) {
    add_counted_host(hosts, std::span(words).subspan(index));
  }
  return hosts;
}

// Lines of "HOST SLOTS QUEUE BINDING". A host has one for each of its queues.
HostList hosts_of_pe_file(const std::string& path) {
  HostList hosts;
  for_each_line(path, [&](std::string_view line) {
    const std::vector<std::string> words = split(line, " \t");
    if (!words.empty()) add_counted_host(hosts, words);
  });
  if (hosts.empty()) fail(ErrorClass::arg, "{} names no host", printable(path));
  return hosts;
}

struct AllocationSource {
  Manager manager;
  std::string_view id;
  std::string_view hosts;
  HostList (*read)(const std::string& value);
};

// LSF leaves its variables out when they would be too long, so its file comes first.
constexpr std::array<AllocationSource, 6> allocation_sources{{
    {Manager::oar, "OAR_JOB_ID", "OAR_NODEFILE", hosts_of_node_file},
    {Manager::pbs, "PBS_JOBID", "PBS_NODEFILE", hosts_of_node_file},
    {Manager::lsf, "LSB_JOBID", "LSB_DJOB_HOSTFILE", hosts_of_node_file},
    {Manager::lsf, "LSB_JOBID", "LSB_MCPU_HOSTS", hosts_of_pairs},
    {Manager::lsf, "LSB_JOBID", "LSB_HOSTS", hosts_of_words},
    {Manager::grid_engine, "JOB_ID", "PE_HOSTFILE", hosts_of_pe_file},
}};

}  // namespace

// Slurm comes first, because sites that have moved to it set the others' variables for old scripts.
std::optional<Allocation> find_allocation(const Environment& environment) {
  const Environment slurm = with_first_component(environment);
  const BatchVariable job = variable_among(slurm, {"SLURM_JOB_ID", "SLURM_JOBID"});
  const BatchVariable nodes = variable_among(slurm, {"SLURM_JOB_NODELIST", "SLURM_NODELIST"});
  if (job && nodes) return Allocation{Manager::slurm, job.value, slurm_hosts(nodes, slurm)};
  for (const AllocationSource& source : allocation_sources) {
    if (const BatchVariable hosts = variable_among(environment, {source.hosts})) {
      return Allocation{source.manager, variable_among(environment, {source.id}).value,
                        hosts.read(source.read)};
    }
  }
  return std::nullopt;
}

Grant grant_of(const Allocation& allocation) {
  constexpr std::array managers{"slurm", "oar", "pbs", "lsf", "grid-engine"};
  Grant grant{managers.at(static_cast<std::size_t>(allocation.manager)), allocation.id, {}};
  for (const HostSpec& host : allocation.hosts.hosts()) grant.hosts.insert(lower_case(host.name));
  return grant;
}

}  // namespace shoal::runtime
