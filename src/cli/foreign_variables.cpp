#include "cli/foreign_variables.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "cli/flag_values.hpp"
#include "cli/foreign_values.hpp"
#include "cli/host_flags.hpp"
#include "control/rank_messages.hpp"

namespace shoal::cli {
namespace {

// A variable yields to a flag on the same topic.
enum class Topic { hosts, ranks_per_host, mapping, ranking, binding, other };

struct ForeignVariable {
  std::string_view names;  // those in lower case are MCA parameters
  Topic topic;
  void (*apply)(Options& options, std::string_view value);
};

void check_launcher(Options& options, std::string_view value) {
  static const std::set<std::string> own{"ssh", "slurm", "srun", "oarsh"};
  const std::vector<std::string> choices = split(value, ":");
  if (!choices.empty() && own.contains(std::filesystem::path(trimmed(choices[0])).filename()))
    return;
  pass_over(options, options.flag, no_such_launcher);
}

// "A=1;B". The latter is passed on as it is.
void read_variable_list(Options& options, std::string_view list) {
  for (const std::string& entry : split(list, ";")) {
    const std::size_t equals = entry.find('=');
    if (equals == std::string::npos) {
      options.environment.exported.insert(entry);
    } else if (equals > 0) {
      options.environment.set.try_emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
  }
}

// Later rows overrule earlier ones.
std::span<const ForeignVariable> foreign_variables() {
  using O = Options&;
  using V = std::string_view;
  // clang-format off
  static constexpr ForeignVariable table[]{
    {"HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE orte_default_hostfile prte_default_hostfile", Topic::hosts,
     [](O o, V v) { read_host_file(o, o.hosts, std::string(v)); }},
    {"rmaps_base_mapping_policy rmaps_default_mapping_policy", Topic::mapping, read_map_by},
    {"rmaps_base_ranking_policy rmaps_default_ranking_policy", Topic::ranking, read_rank_by},
    {"HYDRA_MAPPING", Topic::mapping, read_map_by},
    {"hwloc_base_binding_policy hwloc_default_binding_policy HYDRA_BINDING", Topic::binding, read_bind_to},
    {"mpi_paffinity_alone", Topic::binding, [](O o, V v) { if (parse_switch(v)) read_bind_to(o, "core"); }},
    {"hwloc_base_use_hwthreads_as_cpus", Topic::other,
     [](O o, V v) { o.job.binding.hwthreads_are_cores |= parse_switch(v); }},
    {"hwloc_base_cpu_list hwloc_base_cpu_set I_MPI_PIN_PROCESSOR_EXCLUDE_LIST", Topic::other,
     [](O o, V) { pass_over(o, o.flag, "ranks may use all CPUs that mpiexec may, which taskset can narrow"); }},
    {"rmaps_rank_file_path orte_rankfile", Topic::mapping, [](O o, V v) { read_rank_file(o, std::string(v)); }},
    {"I_MPI_PIN_DOMAIN I_MPI_PIN_PROCESSOR_LIST", Topic::binding,
     [](O o, V v) { (o.flag.ends_with("DOMAIN") ? read_pin_domain : read_processor_list)(o, v); }},
    {"I_MPI_PIN_ORDER", Topic::binding, read_pin_order},
    {"I_MPI_PIN", Topic::binding, read_pin},
    {"I_MPI_PERHOST", Topic::ranks_per_host,
     [](O o, V v) {
       if (v != "all" && v != "allcores") o.placement.ranks_per_host = parse_count(v);
       else read_map_by(o, v == "all" ? "ppr:1:hwthread" : "ppr:1:core");
     }},
    {"hwloc_base_report_bindings", Topic::other, [](O o, V v) { o.job.binding.report |= parse_switch(v); }},
    // From level 4, Intel MPI shows its pinning.
    {"I_MPI_DEBUG", Topic::other, [](O o, V v) { o.job.binding.report |= std::abs(std::atoi(std::string(v).c_str())) >= 4; }},
    {"orte_tag_output", Topic::other,
     [](O o, V v) { if (parse_switch(v) && o.job.output.label == runtime::OutputSpec::Label::none) read_output(o, "tag"); }},
    {"mca_base_env_list", Topic::other, read_variable_list},
    {"I_MPI_HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_BOOTSTRAP HYDRA_LAUNCHER_EXEC HYDRA_LAUNCHER HYDRA_BOOTSTRAP "
     "plm_rsh_agent plm_ssh_agent orte_rsh_agent", Topic::other, check_launcher},
    {"btl_tcp_if_include", Topic::other,
     [](O o, V) { pass_over(o, o.flag, "-iface NAME or SHOAL_NETMASK chooses the network"); }},
    {"I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT", Topic::other,
     [](O o, V) { pass_over(o, o.flag, "MPIEXEC_TIMEOUT or --timeout limits a job's time"); }},
  };
  // clang-format on
  return table;
}

// The name under which it is given, and its value.
using Given = std::optional<std::pair<std::string, std::string>>;

Given look_up(const std::string& name, const Options& options, const Surroundings& surroundings) {
  std::vector<std::string> spellings{name};
  if (name == lower_case(name)) {
    if (const auto found = options.parameters.find(name); found != options.parameters.end()) {
      return {{"--mca " + name, found->second}};
    }
    spellings = {"OMPI_MCA_" + name, "PRTE_MCA_" + name};
  }
  for (const runtime::Environment* layer : {&options.programs.front().environment.set,
                                            &options.environment.set, &surroundings.environment}) {
    for (const std::string& spelling : spellings) {
      const auto found = layer->find(spelling);
      if (found == layer->end() || trimmed(found->second).empty()) continue;
      return {{spelling, std::string(trimmed(found->second))}};
    }
  }
  return std::nullopt;
}

std::set<Topic> settled_topics(const Options& options, const Surroundings& surroundings,
                               bool in_allocation) {
  const runtime::BindingSpec& binding = options.job.binding;
  const bool names_hosts =
      !options.hosts.empty() || std::ranges::any_of(options.programs, [](const auto& program) {
        return !program.demand.hosts.empty();
      });
  const bool is_nested = surroundings.environment.contains(control::daemon_socket_variable);
  // Intel MPI lets a batch system's slots win, unless it is told not to.
  const Given respect = look_up("I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", options, surroundings);
  static const std::set<std::string> off{"0", "off", "no", "disable"};
  const bool keeps_slots = in_allocation && !(respect && off.contains(lower_case(respect->second)));
  const bool maps =
      options.has_mapping || options.placement.ranks_per_host > 0 || lists_each_rank(options);
  std::set<Topic> topics;
  if (names_hosts || in_allocation || is_nested) topics.insert(Topic::hosts);
  if (maps) topics.insert(Topic::mapping);
  if (maps || keeps_slots) topics.insert(Topic::ranks_per_host);
  if (options.placement.rank_by) topics.insert(Topic::ranking);
  if (binding.bind_to != runtime::Level::automatic || binding.cores_per_rank > 0 ||
      options.domain) {
    topics.insert(Topic::binding);
  }
  return topics;
}

// A variable is often the site's and not the user's, so it never keeps a job from starting.
void keep_from_refusing(Options& changed, const Options& before) {
  changed.placement.oversubscribe = before.placement.oversubscribe;
  std::uint32_t& cores = changed.job.binding.cores_per_rank;
  if (cores == before.job.binding.cores_per_rank) return;
  changed.domain = {changed.flag, std::exchange(cores, before.job.binding.cores_per_rank)};
}

}  // namespace

void read_foreign_variables(Options& options, const Surroundings& surroundings,
                            bool in_allocation) {
  const std::set<Topic> settled = settled_topics(options, surroundings, in_allocation);
  for (const ForeignVariable& variable : foreign_variables()) {
    if (settled.contains(variable.topic)) continue;
    for (const std::string& name : split(variable.names, " ")) {
      const Given given = look_up(name, options, surroundings);
      if (!given) continue;
      Options changed = options;
      changed.flag = given->first;
      try {
        variable.apply(changed, given->second);
        keep_from_refusing(changed, options);
        options = std::move(changed);
      } catch (const Error& error) {
        pass_over(options, given->first, error.what());
      }
      break;
    }
  }
}

}  // namespace shoal::cli
