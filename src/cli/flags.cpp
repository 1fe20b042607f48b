#include "cli/flags.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "cli/config_file.hpp"
#include "cli/flag_values.hpp"
#include "cli/foreign_values.hpp"
#include "cli/host_flags.hpp"

namespace shoal::cli {
namespace {

using Inherit = EnvironmentOptions::Inherit;
using Label = runtime::OutputSpec::Label;

std::string take_text(Words& words) {
  std::string word = take(words);
  if (word.empty()) fail(ErrorClass::arg, "its value is empty");
  return word;
}

// "a,b:4", or MPICH2's "3 a b c", in which a number may follow each name.
void read_hosts(runtime::HostList& hosts, Words& words) {
  const std::string list = take(words);
  if (!is_digits(list)) return read_host_list(hosts, list);
  const std::uint32_t count = parse_count(list);
  for (std::uint32_t read = 0; read < count; ++read) {
    if (words.empty() || words.front().starts_with('-')) {
      fail(ErrorClass::arg, "{} hosts are announced, but only {} follow", count, read);
    }
    std::string host = take(words);
    if (!words.empty() && is_digits(words.front())) host += ':' + take(words);
    hosts.add_list(host);
  }
}

// After a colon, the flags that describe the whole job describe only that program.
runtime::HostList& hosts_in_scope(Options& options) {
  return options.programs.size() == 1 ? options.hosts : options.program().demand.hosts;
}
EnvironmentOptions& environment_in_scope(Options& options) {
  return options.programs.size() == 1 ? options.environment : options.program().environment;
}

// "NAME VALUE" or "NAME=VALUE".
void set_variable(EnvironmentOptions& environment, Words& words) {
  const std::string word = take(words);
  const std::size_t equals = word.find('=');
  const std::string name = word.substr(0, equals);
  if (name.empty() || name.starts_with('-')) {
    fail(ErrorClass::arg, "{} is not the name of a variable", in_quotes(word));
  }
  environment.set[name] = equals == std::string::npos ? take(words) : word.substr(equals + 1);
}

void export_variable(Options& options, Words& words) {
  EnvironmentOptions& environment = environment_in_scope(options);
  const bool is_bare_name = !words.empty() && !words.front().empty() &&
                            !words.front().starts_with('-') &&
                            words.front().find('=') == std::string::npos;
  if (!is_bare_name) return set_variable(environment, words);
  environment.exported.insert(take(words));
}

void inherit_only(EnvironmentOptions& environment, std::string_view names) {
  environment.inherit = Inherit::listed;
  for (const std::string& name : split(names, ", ")) environment.listed.insert(name);
}

void read_launcher(Options& options, Words& words) {
  using Kind = runtime::LauncherSpec::Kind;
  static const std::set<std::string> others{"rsh", "lsf",    "blaunch", "sge", "qrsh",
                                            "pbs", "pbsdsh", "pdsh",    "ll"};
  const std::string kind = take(words);
  if (others.contains(kind)) {
    return pass_over(options, text("{} {}", options.flag, kind), no_such_launcher);
  }
  options.job.launcher.kind =
      choose<Kind>(kind == "srun" ? "slurm" : kind, {{"ssh", Kind::ssh},
                                                     {"slurm", Kind::slurm},
                                                     {"oar", Kind::oar},
                                                     {"local", Kind::local},
                                                     {"fork", Kind::local}});
}

void read_remote_shell(Options& options, Words& words) {
  const std::string shell = take_text(words);
  options.job.launcher.kind = runtime::LauncherSpec::Kind::ssh;
  if (shell != "ssh") options.job.launcher.program = shell;
}

void read_parameter(Options& options, Words& words) {
  const std::string name = take(words);
  options.parameters[name] = take(words);
}

void read_label_pattern(Options& options, Words& words) {
  options.job.output.label = Label::rank;
  if (take(words) != "[%r] ") pass_over(options, options.flag, "lines begin with [RANK] instead");
}

void read_memory_binding(Options& options, Words& words) {
  const std::string policy = take(words);
  if (policy == "none" || policy == "firsttouch" || policy == "local") return;
  pass_over(options, options.flag, "run the program under numactl for that");
}

void read_stdin(Options& options, Words& words) {
  const std::string who = lower_case(take(words));
  options.job.stdin_to_all = who == "all";
  options.job.stdin_rank.reset();
  if (is_digits(who)) {
    options.job.stdin_rank = parse_number(who, 0, runtime::ranks_max - 1);
  } else if (who != "all" && who != "none") {
    fail_choice(who, {"a rank's number", "all", "none"});
  }
}

void read_universe_size(Options& options, Words& words) {
  const std::string size = lower_case(take(words));
  options.universe_size.reset();
  if (size != "system" && size != "infinite") options.universe_size = parse_count(size);
}

void read_on_failure(Options& options, Words& words) {
  using OnFailure = runtime::JobSpec::OnFailure;
  options.job.on_failure = choose<OnFailure>(take(words), {{"abort", OnFailure::abort},
                                                           {"continue", OnFailure::keep_going},
                                                           {"restart", OnFailure::restart}});
}

void read_timeout(Options& options, Words& words) {
  options.job.timeout = parse_duration(take(words));
  options.has_timeout = true;
}

void read_name(Options& options, Words& words) {
  options.job.name = take_text(words);
  if (printable(options.job.name) != options.job.name) {
    fail(ErrorClass::arg, "{} holds a control character", in_quotes(options.job.name));
  }
}

// Intel MPI's -trace takes no value.
void read_trace(Options& options, Words& words) {
  const std::string& file = options.job.output.trace_file = take_text(words);
  std::error_code ignored;
  const bool is_program = std::filesystem::is_regular_file(file, ignored) &&
                          ::access(file.c_str(), X_OK) == 0 && !file.ends_with(".json");
  if (file.starts_with('-') || is_program) {
    fail(ErrorClass::arg, "a file's name must follow, as in --trace trace.json");
  }
}

void read_cpu_baseline(Options& options, Words& words) {
  const std::string level = take(words);
  options.environment.set["SHOAL_CPU_BASELINE"] =
      choose<const char*>(level, {{"x86-64", "x86-64"},
                                  {"x86-64-v1", "x86-64"},
                                  {"x86-64-v2", "x86-64-v2"},
                                  {"x86-64-v3", "x86-64-v3"},
                                  {"x86-64-v4", "x86-64-v4"}});
}

template <int values>
void ignore(Options& /*options*/, Words& words) {
  for (int value = 0; value < values; ++value) take(words);
}

}  // namespace

std::span<const Flag> flag_table() {
  using O = Options&;
  using W = Words&;
  // clang-format off
  static constexpr Flag table[]{
    {"-n -np -c", "N", "ranks of this program; by default one per slot",
     [](O o, W w) { o.program().demand.ranks = parse_count(take(w)); }},
    {"-ppn -N -npernode -perhost", "N", "ranks per host",
     [](O o, W w) { o.placement.ranks_per_host = parse_count(take(w)); }},
    {"-hosts", "a,b:4 | 3 a b c", "hosts, with one slot each unless given",
     [](O o, W w) { read_hosts(hosts_in_scope(o), w); }},
    {"--host -H", "a,b:4", "hosts of this program",
     [](O o, W w) { read_host_list(o.program().demand.hosts, take(w)); }},
    {"-f --hostfile -machinefile", "FILE", "hosts, one a line: name, name:4 or name slots=4",
     [](O o, W w) { read_host_file(o, hosts_in_scope(o), take(w)); }},
    {"--rankfile -rf", "FILE", "each rank's host, one a line: rank 0=name",
     [](O o, W w) { read_rank_file(o, take(w)); }},
    {"--nolocal", "", "put no rank on this host", [](O o, W) { o.avoids_own_host = true; }},
    {"-configfile --app", "FILE", "read the rest from FILE, one program a line",
     [](O, W w) { insert_config_file(take(w), w); }},
    {"--map-by", "WHAT[:PE=N]", "node, slot, seq, core, socket, numa, l3cache or ppr:N:WHAT",
     [](O o, W w) { read_map_by(o, take(w)); }},
    {"--rank-by", "WHAT", "number the ranks by node, slot, core or socket",
     [](O o, W w) { read_rank_by(o, take(w)); }},
    {"--bind-to", "WHAT", "none, hwthread, core, l3cache, numa or socket",
     [](O o, W w) { read_bind_to(o, take(w)); }},
    {"--cpus-per-rank --cpus-per-proc", "N", "cores for each rank, as PE=N",
     [](O o, W w) { o.job.binding.cores_per_rank = parse_count(take(w)); }},
    {"-npersocket", "N", "", [](O o, W w) { read_map_by(o, text("ppr:{}:socket", parse_count(take(w)))); }},
    {"-pernode", "", "", [](O o, W) { read_map_by(o, "ppr:1:node"); }},
    {"-bynode -rr", "", "", [](O o, W) { read_map_by(o, "node"); }},
    {"--use-hwthread-cpus", "", "count hardware threads as cores",
     [](O o, W) { o.job.binding.hwthreads_are_cores = true; }},
    {"--nooversubscribe", "", "refuse more ranks than slots",
     [](O o, W) { o.placement.oversubscribe = false; }},
    {"--oversubscribe", "", "", [](O o, W) { o.placement.oversubscribe = true; }},
    {"--report-bindings", "", "show each rank's cores", [](O o, W) { o.job.binding.report = true; }},
    {"--display-map -print-rank-map", "", "show each rank's host", [](O o, W) { o.display_map = true; }},
    {"--dry-run", "", "show each rank's host, and start nothing",
     [](O o, W) { o.action = Options::Action::dry_run; }},

    {"-genv", "NAME VALUE", "set a variable for all programs", [](O o, W w) { set_variable(o.environment, w); }},
    {"-env", "NAME VALUE", "set a variable for this program",
     [](O o, W w) { set_variable(o.program().environment, w); }},
    {"-x", "NAME[=VALUE]", "pass a variable on, or set it", export_variable},
    {"-genvall", "", "pass the whole environment on (the default)",
     [](O o, W) { o.environment.inherit = Inherit::all; }},
    {"-genvlist", "A,B", "pass only these variables on", [](O o, W w) { inherit_only(o.environment, take(w)); }},
    {"-genvnone", "", "pass no variables on", [](O o, W) { inherit_only(o.environment, ""); }},
    {"-envall", "", "", [](O o, W) { o.program().environment.inherit = Inherit::all; }},
    {"-envlist", "A,B", "", [](O o, W w) { inherit_only(o.program().environment, take(w)); }},
    {"-envnone", "", "", [](O o, W) { inherit_only(o.program().environment, ""); }},
    {"-wdir -wd", "DIR", "working directory of this program",
     [](O o, W w) { o.program().working_directory = take_text(w); }},
    {"-gwdir", "DIR", "working directory of all programs", [](O o, W w) { o.working_directory = take_text(w); }},
    {"-path", "DIRS", "look for this program there first", [](O o, W w) { o.program().search_path = take_text(w); }},

    {"-l -prepend-rank", "", "begin each line of output with [RANK]", [](O o, W) { o.job.output.label = Label::rank; }},
    {"--tag-output", "", "begin each line with [1,RANK]<stdout>:", [](O o, W) { o.job.output.label = Label::tagged; }},
    {"--output-filename", "DIR", "also write output to DIR/1/rank.N/stdout and stderr",
     [](O o, W w) { o.job.output.file_prefix = take_text(w); }},
    {"--trace", "FILE.json", "write a timeline of calls, messages and moves, which Perfetto opens", read_trace},
    {"--stdin -s", "RANK|all|none", "who gets standard input; by default rank 0", read_stdin},

    {"-launcher -bootstrap", "KIND", "ssh, slurm, oar or local; detected by default", read_launcher},
    {"-launcher-exec -bootstrap-exec", "PROG", "use PROG in place of ssh",
     [](O o, W w) { o.job.launcher.program = take_text(w); }},
    {"-iface", "NAME", "use the network of this interface", [](O o, W w) { o.interface = take_text(w); }},
    {"--name", "JOB", "the job's name; by default the program's", read_name},
    {"--timeout", "TIME", "end the job after 90, 10m or 1h30m", read_timeout},
    {"--on-failure", "abort|continue|restart", "when a rank dies: end the job (the default), go on, or go back to the last checkpoint", read_on_failure},
    {"-disable-auto-cleanup", "", "", [](O o, W) { o.job.on_failure = runtime::JobSpec::OnFailure::keep_going; }},
    {"--checkpoint-every", "TIME", "write a checkpoint after each 10m, for example",
     [](O o, W w) { o.job.checkpoints.period = parse_duration(take(w)); }},
    {"--checkpoint-on", "SIGNAL", "on that signal, write a checkpoint and exit with 75",
     [](O o, W w) { o.job.checkpoints.signal = parse_signal(take(w)); }},
    {"--checkpoint-dir", "DIR", "the folder for those; by default JOB.checkpoint",
     [](O o, W w) { o.job.checkpoints.folder = take_text(w); }},
    {"--cpu-baseline", "LEVEL", "keep to x86-64-v3, for example, so that ranks can move to older hosts",
     read_cpu_baseline},
    {"--standby", "N", "start N more processes, which wait in MPI_Init to take over a rank",
     [](O o, W w) { o.job.standbys = parse_number(take(w), 0, runtime::ranks_max); }},
    {"-usize", "N", "the value of MPI_UNIVERSE_SIZE", read_universe_size},
    {"--version -V -info", "", "show the release", [](O o, W) { o.action = Options::Action::version; }},
    {"--help -h", "", "show this", [](O o, W) { o.action = Options::Action::help; }},

    // Other MPIs' words for what Shoal has.
    {"-byslot -bycore -bysocket", "", "", [](O o, W) { read_map_by(o, o.flag.substr(o.flag.find("by") + 2)); }},
    {"--bind-to-none --bind-to-core --bind-to-socket", "", "",
     [](O o, W) { read_bind_to(o, o.flag.substr(o.flag.rfind('-') + 1)); }},
    {"-binding -bindto", "WHAT", "", [](O o, W w) { read_binding(o, take(w)); }},
    {"--cpu-bind", "WHAT", "", [](O o, W w) { read_cpu_bind(o, take(w)); }},
    {"--depth -d", "N", "", [](O o, W w) { read_depth(o, take(w)); }},
    {"-grr", "N", "", [](O o, W w) { o.placement.ranks_per_host = parse_count(take(w)); }},
    {"-r --rsh", "PROG", "", read_remote_shell},
    {"--label", "", "", [](O o, W) { o.job.output.label = Label::rank; }},
    {"-prepend-pattern", "PATTERN", "", read_label_pattern},
    {"--merge-stderr-to-stdout", "", "", [](O o, W) { o.merges_output = true; }},
    {"--output", "WHAT", "", [](O o, W w) { read_output(o, take(w)); }},
    {"--display", "WHAT", "", [](O o, W w) { read_display(o, take(w)); }},
    {"--display-allocation", "", "", [](O o, W) { o.display_map = true; }},
    {"--do-not-launch", "", "", [](O o, W) { o.action = Options::Action::dry_run; }},
    {"--mca --gmca --omca --prtemca --pmixmca", "NAME VALUE", "", read_parameter},

    // For what it lacks.
    {"--cpu-set --cpu-list", "CPUS", "", [](O o, W w) { take(w); pass_over_cpu_list(o, o.flag); }},
    {"-membind --mem-bind", "POLICY", "", read_memory_binding},
    {"-outfile-pattern -errfile-pattern", "PATTERN", "", [](O o, W w) { take(w); pass_over(o, o.flag, no_output_files); }},
    {"--timestamp-output -prepend-timestamp", "", "", [](O o, W) { pass_over(o, o.flag, no_timestamps); }},
    {"-print-all-exitcodes", "", "", [](O o, W) { pass_over(o, o.flag, "only the first failure is told"); }},
    {"--preload-binary", "", "", [](O o, W) { pass_over(o, o.flag, "copy the program to the same path on every host"); }},

    // And for what has no meaning here.
    {"--allow-run-as-root --quiet -q --verbose -v --noprefix -ordered-output --line-buffer --no-transfer "
     "-disable-x -disable-hostname-propagation --report-state-on-timeout --get-stack-traces", "", "", ignore<0>},
    {"--prefix -rmk -demux -topolib", "VALUE", "", ignore<1>},
  };
  // clang-format on
  return table;
}

std::string take(Words& words) {
  if (words.empty()) fail(ErrorClass::arg, "a value is missing");
  std::string word = std::move(words.front());
  words.pop_front();
  return word;
}

}  // namespace shoal::cli
