// From a command line to a job, on a host of two packages with four cores of two threads each.
#include "cli/job_builder.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <numeric>

#include "../runtime/scratch_folder.hpp"
#include "base/words.hpp"
#include "cli/command_line.hpp"
#include "image/cpu.hpp"
#include "runtime/binding.hpp"

namespace shoal::cli {
namespace {

using namespace std::chrono_literals;
using runtime::Environment;
using runtime::JobSpec;
using runtime::Level;
using Strings = std::vector<std::string>;
using Cases = std::vector<std::pair<std::string, std::string>>;

runtime::Topology test_topology(const runtime::BindingSpec& /*binding*/) {
  std::vector<unsigned> cpus(16);
  std::iota(cpus.begin(), cpus.end(), 0);
  return runtime::load_topology(cpus, false, "package:2 core:4 pu:2");
}

JobSpec job_of(const std::string& line, const Environment& environment = {},
               Strings* warnings = nullptr) {
  const auto warn = [&](std::string_view message) { warnings->emplace_back(message); };
  const Strings words = split(line, " ");
  return build_job(parse_command_line({words.begin(), words.end()}),
                   {environment, "/home/me", "h", test_topology, warn});
}

// Each rank's host, with '|' between the programs.
std::string hosts_of(const std::string& line, const Environment& environment = {}) {
  const JobSpec job = job_of(line, environment);
  std::string result;
  for (std::size_t rank = 0; rank < job.ranks.size(); ++rank) {
    if (rank > 0 && job.ranks[rank].application != job.ranks[rank - 1].application) result += '|';
    result += job.hosts[static_cast<std::size_t>(job.ranks[rank].host)].name;
  }
  return result;
}

TEST(Placement, TakesTheAllocationsHostsUnlessItIsGivenOthers) {
  const Environment batch{{"LSB_MCPU_HOSTS", "a 8 b 1"}};
  for (const auto& [line, hosts] : Cases{
           {"p", "aaaaaaaab"},
           {"-n 2 p", "aa"},
           {"-ppn 1 p", "ab"},
           {"--map-by slot:PE=4 p", "aab"},
           {"-hosts b,c p", "bc"},
           {"--host a p", "a"},
           {"-n 1 p : --host b q", "a|b"},
       }) {
    EXPECT_EQ(hosts_of(line, batch), hosts) << line;
  }
}

TEST(Placement, KeepsANestedJobOnItsHost) {
  EXPECT_EQ(hosts_of("-n 2 p", {{"LSB_HOSTS", "a b"}, {"SHOAL_DAEMON", "outer"}}), "hh");
}

TEST(Placement, NeedsTheAllocationOnlyWithoutHosts) {
  const Environment damaged{{"PBS_NODEFILE", "/missing"}};
  EXPECT_EQ(hosts_of("-hosts a p", damaged), "a");
  EXPECT_EQ(error_of([&] { job_of("p", damaged); }),
            "cannot take the hosts from the allocation: PBS_NODEFILE: cannot read '/missing': No "
            "such file or directory; -hosts or -f would name them instead");
}

TEST(Placement, FollowsTheFlags) {
  for (const auto& [line, hosts] : Cases{
           {"p", "hhhhhhhh"},
           {"--use-hwthread-cpus p", "hhhhhhhhhhhhhhhh"},
           {"--map-by slot:PE=3 p", "hh"},
           {"-ppn 3 p", "hhh"},
           {"-hosts a,b:3 p", "abbb"},
           {"-hosts 3 a b c p", "abc"},
           {"-hosts 2 a 2 b 1 p", "aab"},
           {"-hosts a:2,b:2 -n 3 p", "aab"},
           {"--hosts=a:2,b --np=7 p", "aabaaba"},
           {"-H a,b,a p", "aab"},
           {"-host a -host b p", "ab"},
           {"-hosts a:4,b -ppn 2 p", "aabb"},
           {"-hosts a,b -N 2 -n 5 p", "aabba"},
           {"-hosts a:3,b,c:2 --map-by node p", "abcaca"},
           {"-hosts a:2,b --map-by NODE -n 5 p", "abaab"},
           {"-hosts a:4,b:4 --map-by node --rank-by slot -n 4 p", "aabb"},
           {"-hosts a:3,b:3 --rank-by node -n 5 p", "ababa"},
           {"-hosts a,b --map-by ppr:2:node p", "aabb"},
           {"-hosts a,b --map-by ppr:2:socket:pe=2 p", "aaaabbbb"},
           {"-hosts a:2,b:2 --map-by socket p", "aabb"},
           {"-hosts a:2,b:2 -n 1 p : -n 2 q", "a|ab"},
           {"-hosts a:2,b:2 -n 1 p : q", "a|abb"},
           {"-hosts a:2,b:2 -bynode -n 1 p : -n 1 q", "a|b"},
           {"p : q", "hhhh|hhhh"},
           {"-hosts a p : q", "a|a"},
           {"-n 2 -host a,b p : -n 3 -host b,a q", "ab|bab"},
           {"-n 1 -host a:2,b p : -n 2 q", "a|ab"},
           {"-n 1 p : -host a q", "h|a"},
           {"-hosts a:2,b:2 -host b p", "bb"},
           {"-hosts a:2,b:2 -n 3 p : -n 1 -host a q", "abb|a"},
       }) {
    EXPECT_EQ(hosts_of(line), hosts) << line;
  }
}

TEST(Placement, KeepsSparesFreeAndStopsAtMaxSlots) {
  const ScratchFolder folder;
  const std::string file = folder.write("hosts", "s:4 spare\na slots=1 max_slots=2\nb max_slots=1");
  EXPECT_EQ(hosts_of("-n 3 -f " + file + " p"), "aba");
  EXPECT_EQ(describe_placement(job_of("-f " + file + " p")),
            "s slots=4 spare ranks=none\na slots=1 ranks=0\nb slots=1 ranks=1\n");
  EXPECT_EQ(error_of([&] { job_of("-n 4 -f " + file + " p"); }),
            "4 ranks do not fit: the hosts' max_slots leave room for 3");
  EXPECT_EQ(error_of([&] { job_of("-f " + folder.write("spares", "a spare") + " p"); }),
            "every host is a spare, so none is left for the ranks");
}

TEST(Placement, TheUniverseIsTheSlots) {
  EXPECT_EQ(job_of("-n 2 p").universe_size, 8);
  EXPECT_EQ(job_of("-n 5 -hosts a,b p").universe_size, 5);
  EXPECT_EQ(job_of("-n 2 -usize 20 p").universe_size, 20);
}

TEST(Placement, FollowsARankFileOrTheLinesOfAHostFile) {
  const ScratchFolder folder;
  const std::string ranks = folder.write("ranks", "# c\r\nRank 1 = +n1\r\nrank 0=c\nrank 2=+n0");
  const std::string lines = folder.write("lines", "a\nb\na\n");
  EXPECT_EQ(hosts_of("-H a,b -rf " + ranks + " p"), "cba");
  EXPECT_EQ(hosts_of("-hosts a,b --map-by rankfile:file=" + ranks + " p : -n 1 q"), "cb|a");
  EXPECT_EQ(hosts_of("--map-by seq -f " + lines + " p"), "aba");
  EXPECT_EQ(hosts_of("--map-by seq -n 2 -f " + lines + " p"), "ab");
  for (const auto& [line, cause] : Cases{
           {"-rf " + ranks + " p", "names '+n1', but the job's hosts are +n0 to +n0"},
           {"-n 4 -rf " + ranks + " p", "the job has 4 ranks, but the rank file places only 3"},
           {"-rf " + lines + " p", "lines:1: 'a' is not of the form"},
           {"-rf " + folder.write("gap", "rank 0=a\nrank 2=a") + " p", "has no line for rank 1"},
           {"-rf " + folder.write("two", "rank 0=a\nrank 0=b") + " p", "two:2: rank 0 has a line"},
           {"-rf " + folder.write("flag", "rank 0=-x") + " p", "'-x' is not a host name"},
       }) {
    const std::string& words = line;
    EXPECT_NE(error_of([&] { job_of(words); }).find(cause), std::string::npos) << line;
  }
}

TEST(Placement, FollowsOtherMpisVariablesUnlessAFlagOrTheAllocationSpeaks) {
  const ScratchFolder folder;
  Environment own{{"I_MPI_PERHOST", "2"}, {"HYDRA_HOST_FILE", folder.write("hosts", "a\nb\n")}};
  EXPECT_EQ(hosts_of("p", own), "aabb");
  EXPECT_EQ(hosts_of("-hosts c -ppn 1 p", own), "c");
  EXPECT_EQ(hosts_of("-genv I_MPI_PERHOST 1 p", own), "ab");
  own["LSB_MCPU_HOSTS"] = "c 3 h 1";
  EXPECT_EQ(hosts_of("p", own), "ccch");
  own["I_MPI_JOB_RESPECT_PROCESS_PLACEMENT"] = "off";
  EXPECT_EQ(hosts_of("p", own), "cchh");
  EXPECT_EQ(hosts_of("-nolocal p", own), "cc");
  own = {{"OMPI_MCA_rmaps_base_mapping_policy", "node"}};
  EXPECT_EQ(hosts_of("-hosts a:2,b:2 p", own), "abab");
  EXPECT_EQ(hosts_of("-hosts a:2,b:2 -byslot p", own), "aabb");
  EXPECT_EQ(hosts_of("-hosts a:2,b:2 --mca rmaps_base_mapping_policy ppr:1:node p", own), "ab");
}

// The CPUs of two ranks, and then what each warning names.
std::string cpus_of(const std::string& flags) {
  Strings warnings;
  const JobSpec job = job_of("-n 2 " + flags + " p", {{"OMP_NUM_THREADS", "3"}}, &warnings);
  std::string result;
  for (const runtime::Topology& share : runtime::plan_binding(test_topology({}), job.binding, 2)) {
    std::vector<unsigned> cpus;
    for (const runtime::Cpu& cpu : share) cpus.push_back(cpu.number);
    result += text("[{}]", ranges_text(cpus));
  }
  for (const std::string& warning : warnings) {
    result += ' ' + warning.substr(0, warning.find(" is not honoured"));
  }
  return result;
}

TEST(Binding, FollowsOtherMpisFlagsAndVariables) {
  for (const auto& [flags, cpus] : Cases{
           {"-x I_MPI_PIN_DOMAIN=omp", "[0-5][6-11]"},
           {"-x I_MPI_PIN_DOMAIN=omp -x I_MPI_PIN_ORDER=scatter", "[0-5][8-13]"},
           {"-x I_MPI_PIN_DOMAIN=omp -x I_MPI_PIN=off", "[][]"},
           {"-x I_MPI_PIN_DOMAIN=omp --bind-to core", "[0-1][2-3]"},
           {"-x I_MPI_PIN_DOMAIN=6:compact", "[0-5][6-11]"},
           {"-x I_MPI_PIN_DOMAIN=9", "[0-7][8-15] I_MPI_PIN_DOMAIN"},
           {"-x I_MPI_PIN_DOMAIN=1 -hosts a", "[0-7][8-15] I_MPI_PIN_DOMAIN"},
           {"-x I_MPI_PIN_DOMAIN=moon", "[0-7][8-15] I_MPI_PIN_DOMAIN"},
           {"-x I_MPI_PIN_DOMAIN=[3,c]", "[][] I_MPI_PIN_DOMAIN"},
           {"-x I_MPI_PIN_DOMAIN=node -x I_MPI_PIN_PROCESSOR_LIST=0,1", "[][]"},
           {"-x I_MPI_PIN_PROCESSOR_LIST=allcores:map=scatter", "[0-1][8-9]"},
           {"-x I_MPI_PIN_PROCESSOR_LIST=0-3", "[][] I_MPI_PIN_PROCESSOR_LIST"},
           {"-binding pin=1;domain=2;cell=unit", "[0-1][2-3]"},
           {"-x HYDRA_BINDING=rr", "[0][1]"},
           {"-bind-to user:0,1", "[][] -bind-to user"},
           {"-bind-to core:2 -map-by core:2", "[0-3][4-7]"},
           {"-bysocket -bind-to-core", "[0-1][8-9]"},
           {"--mca hwloc_base_binding_policy none", "[][]"},
           {"--depth=2 --cpu-bind depth", "[0-3][4-7]"},
           {"--cpu-bind=none -d 2", "[][]"},
       }) {
    EXPECT_EQ(cpus_of(flags), cpus) << flags;
  }
}

TEST(CommandLine, WordsAfterTheProgramAreItsOwn) {
  const JobSpec job = job_of("-n 1 -wdir sub bin/p -n 3 --help a:b : -gwdir /g -- -q x=y");
  EXPECT_EQ(job.applications[0].command, (Strings{"bin/p", "-n", "3", "--help", "a:b"}));
  EXPECT_EQ(job.applications[1].command, (Strings{"-q", "x=y"}));
  EXPECT_EQ(job.applications[0].working_directory, "/home/me/sub");
  EXPECT_EQ(job.applications[1].working_directory, "/g");
  EXPECT_EQ(job.name, "p");
}

TEST(CommandLine, FlagsReachTheJob) {
  const JobSpec job = job_of(
      "--allow-run-as-root --oversubscribe --mca btl self,tcp --prefix /opt --name mine -l "
      "--output-filename out --stdin none -bootstrap ssh -launcher-exec rsh --on-failure continue "
      "--map-by ppr:1:numa:PE=2 --rank-by core --bind-to core:overload-allowed --report-bindings "
      "-hosts a p");
  EXPECT_EQ(job.name, "mine");
  EXPECT_EQ(job.output.label, runtime::OutputSpec::Label::rank);
  EXPECT_EQ(job.output.file_prefix, "out");
  EXPECT_EQ(job.stdin_rank, std::nullopt);
  EXPECT_EQ(job.launcher.kind, runtime::LauncherSpec::Kind::ssh);
  EXPECT_EQ(job.launcher.program, "rsh");
  EXPECT_EQ(job.on_failure, JobSpec::OnFailure::keep_going);
  EXPECT_EQ(job.binding.map_by, Level::numa);
  EXPECT_EQ(job.binding.bind_to, Level::core);
  EXPECT_EQ(job.binding.cores_per_rank, 2);
  EXPECT_EQ(job.binding.ranks_per_object, 1);
  EXPECT_TRUE(job.binding.number_by_object && job.binding.report);
}

TEST(CommandLine, ReadsTimes) {
  EXPECT_EQ(job_of("--timeout 90 p").timeout, 90s);
  EXPECT_EQ(job_of("--timeout 1.5s p").timeout, 1500ms);
  EXPECT_EQ(job_of("--timeout=1H30m p").timeout, 90min);
  EXPECT_EQ(job_of("--timeout 1:30:05 p").timeout, 90min + 5s);
  EXPECT_EQ(job_of("--timeout 2:30 p").timeout, 150s);
  EXPECT_EQ(job_of("p", {{"MPIEXEC_TIMEOUT", "180"}}).timeout, 180s);
  EXPECT_EQ(job_of("--timeout 0 p", {{"MPIEXEC_TIMEOUT", "180"}}).timeout, std::nullopt);
  EXPECT_TRUE(error_of([] {
                job_of("p", {{"MPIEXEC_TIMEOUT", "soon"}});
              }).starts_with("MPIEXEC_TIMEOUT: 'soon' is not a time"));
}

TEST(CommandLine, AMistakeIsNamed) {
  for (const auto& [line, cause] : Cases{
           {"", "no program is given"},
           {"-n 2 : p", "no program is given"},
           {"p : -n 2", "no program is given after ':'"},
           {"-n", "-n needs a value: N"},
           {"-env A", "-env: a value is missing"},
           {"-env -n 2 p", "-env: '-n' is not the name of a variable"},
           {"-n 0 p", "-n: '0' is not a whole number from 1 to 1048576"},
           {"-np p", "-np: 'p' is not a whole number"},
           {"-n 1048576 p : -n 1 q", "a job has at most 1048576 ranks"},
           {"--hostfiel f p", "unknown flag '--hostfiel'; did you mean --hostfile?"},
           {"--oversub p", "unknown flag '--oversub'; did you mean --oversubscribe?"},
           {"-bind_to core p", "unknown flag '-bind_to'; did you mean --bind-to?"},
           {"-n4 p", "unknown flag '-n4'; did you mean -n 4?"},
           {"-l=1 p", "-l takes no value"},
           {"-hosts 3 a b -n 2 p", "-hosts: 3 hosts are announced, but only 2 follow"},
           {"-hosts a,`b` p", "-hosts: '`b`' is not a host name"},
           {"-hosts a#b p", "-hosts: 'a#b' is not a host name"},
           {"--bind-to cores p", "--bind-to: 'cores' is not one of none, hwthread, core"},
           {"--map-by ppr:2 p", "--map-by: ppr needs a count and a resource"},
           {"--map-by node:pe=x p", "--map-by: 'x' is not a whole number"},
           {"--map-by node:noinherit p", "--map-by: 'noinherit' is not one of PE=N"},
           {"--map-by seq p", "--map-by seq needs a host file"},
           {"--nolocal p", "--nolocal leaves no host"},
           {"-binding pin=1;speed=2 p", "-binding: 'speed' is not one of pin, domain"},
           {"-trace /bin/sh input", "-trace: a file's name must follow"},
           {"--nooversubscribe -n 9 p", "9 ranks do not fit in 8 slots"},
           {"--timeout -5 p", "--timeout: '-5' is not a time"},
           {"--timeout 1h30 p", "--timeout: '1h30' is not a time"},
           {"--timeout nan p", "--timeout: 'nan' is not a time"},
           {"--stdin 2 -n 2 p", "--stdin: there is no rank 2 among 2"},
           {"-launcher telnet p",
            "-launcher: 'telnet' is not one of ssh, slurm, oar, local and fork"},
           {"-iface none0 p", "-iface: this host has no interface 'none0'"},
           {"-genv SHOAL_RECV_POOL many p", "SHOAL_RECV_POOL: 'many' is not a whole number"},
           {"p : -env MPICH_NETMASK ten q", "MPICH_NETMASK: "},
           {"-trace -n 2 p", "-trace: a file's name must follow, as in --trace trace.json"},
           {"--checkpoint-every=often p", "--checkpoint-every: 'often' is not a time"},
           {"--checkpoint-on KILL p", "--checkpoint-on: 'KILL' is not"},
           {"--cpu-baseline v9 p", "--cpu-baseline: 'v9' is not"},
           {"--on-failure retry p", "--on-failure: 'retry' is not"},
       }) {
    const std::string& words = line;
    EXPECT_EQ(error_of([&] { job_of(words); }).substr(0, cause.size()), cause);
  }
}

TEST(CommandLine, NoTwoFlagsShareAName) {
  std::set<std::string> names;
  for (const Flag& flag : flag_table()) {
    for (const std::string& name : split(flag.names, " ")) {
      EXPECT_TRUE(names.insert(name.substr(name.find_first_not_of('-'))).second) << name;
    }
  }
}

TEST(ConfigFile, HasOneProgramALine) {
  const ScratchFolder folder;
  const JobSpec job =
      job_of("-configfile " + folder.write("job",
                                           "\xef\xbb\xbf# all\r\n-genv A 1\r\n\r\n"
                                           "-n 1 p 'a b' \"c \\\" \\d\" e\\ f '' g#h # no\r\n"
                                           "-n 2 \\\r\n\tq $HOME"));
  EXPECT_EQ(job.environment.at("A"), "1");
  EXPECT_EQ(job.applications[0].command, (Strings{"p", "a b", "c \" \\d", "e f", "", "g#h"}));
  EXPECT_EQ(job.applications[1].command, (Strings{"q", "$HOME"}));
  EXPECT_EQ(job.ranks.size(), 3);

  const std::string open = folder.write("open", "p\nq 'a");
  EXPECT_EQ(error_of([&] { job_of("-configfile " + open); }),
            open + ":2: the quote ' is not closed");
  const std::string loop = folder.write("loop", "-configfile " + folder.path() + "/loop");
  EXPECT_EQ(error_of([&] { job_of("-configfile " + loop); }), "-configfile can be given only once");
}

TEST(JobEnvironment, LeavesOutTheHostsAndAnEnclosingJobs) {
  const Environment own{{"A", "1"},        {"HOSTNAME", "h"}, {"SSH_TTY", "t"},
                        {"DISPLAY", ":0"}, {"PMI_RANK", "3"}, {"SHOAL_DAEMON", "d"}};
  EXPECT_EQ(job_of("p", own).environment, (Environment{{"A", "1"}}));
  EXPECT_EQ(job_of("-x DISPLAY -x UNSET -x B=a=b -genv C=2 -genv D -3 p", own).environment,
            (Environment{{"A", "1"}, {"DISPLAY", ":0"}, {"B", "a=b"}, {"C", "2"}, {"D", "-3"}}));
}

TEST(JobEnvironment, TheOnlyProgramsSettingsAreTheJobs) {
  const std::string flag = "-env MPICH_NETMASK 10.0.0.0/255.255.255.0 ";
  EXPECT_EQ(job_of(flag + "p").environment.at("MPICH_NETMASK"), "10.0.0.0/255.255.255.0");
  EXPECT_EQ(job_of(flag + "p", {{"SHOAL_NETMASK", "10.9.0.0/16"}}).environment.at("SHOAL_NETMASK"),
            "10.0.0.0/255.255.255.0");
  EXPECT_EQ(job_of("-iface lo p").environment.at("SHOAL_NETMASK"), "127.0.0.0/255.0.0.0");
}

TEST(JobEnvironment, EachProgramHasItsOwn) {
  const JobSpec job = job_of("-env A 1 -x B=1 p : -x B=2 -path /opt q", {{"PATH", "/bin"}});
  EXPECT_EQ(job.environment, (Environment{{"B", "1"}, {"PATH", "/bin"}}));
  EXPECT_EQ(job.applications[0].environment, (Environment{{"A", "1"}}));
  EXPECT_EQ(job.applications[1].environment, (Environment{{"B", "2"}, {"PATH", "/opt:/bin"}}));
}

TEST(JobEnvironment, CanBeWithheld) {
  const Environment own{
      {"A", "1"}, {"AB", "1"}, {"C", "1"}, {"PATH", "/bin"}, {"SHOAL_RECV_POOL", "1"}};
  EXPECT_EQ(job_of("-genvnone p", own).applications[0].withheld, (Strings{"A", "AB", "C"}));
  EXPECT_EQ(job_of("-genvlist A,C p", own).applications[0].withheld, (Strings{"AB"}));
  EXPECT_EQ(job_of("-genvnone -x A* p", own).applications[0].withheld, (Strings{"C"}));
  EXPECT_EQ(job_of("-genvnone p : -envall q", own).applications[1].withheld, Strings{});
}

TEST(JobEnvironment, ABaselineJoinsTheUsersTunables) {
  const std::string hidden = image::glibc_tunables_for(3);
  const Environment own{{"GLIBC_TUNABLES", "glibc.cpu.hwcaps=-ERMS:glibc.malloc.check=0"}};
  const JobSpec job = job_of("--cpu-baseline X86-64-v3 p : -envnone q", own);
  EXPECT_EQ(job.environment.at("SHOAL_CPU_BASELINE"), "x86-64-v3");
  EXPECT_EQ(job.applications[0].environment.at("GLIBC_TUNABLES"),
            "glibc.malloc.check=0:" + hidden + ",-ERMS");
  EXPECT_EQ(job.applications[1].environment.at("GLIBC_TUNABLES"), hidden);
  EXPECT_EQ(job_of("p", {{"SHOAL_CPU_BASELINE", "x86-64-v3"}}).applications[0].environment,
            (Environment{{"GLIBC_TUNABLES", hidden}}));
}

TEST(CheckpointFlags, NameAFolderAPeriodAndASignal) {
  const JobSpec job = job_of("--checkpoint-every 10m --checkpoint-on sigUSR2 --name a/b p");
  EXPECT_EQ(job.checkpoints.period, 10min);
  EXPECT_EQ(job.checkpoints.signal, SIGUSR2);
  EXPECT_EQ(job.checkpoints.folder, "/home/me/a_b.checkpoint");
  EXPECT_EQ(job_of("--checkpoint-on 15 --checkpoint-dir d p").checkpoints.folder, "/home/me/d");
}

// Each rank's host after a restart of a job in which the ranks with the same letter are companions.
std::string hosts_after_restart(const std::string& groups, const std::string& flags) {
  Options options;
  options.job = job_of(text("-n {} p", groups.size()));
  std::vector<runtime::SavedRank>& saved = options.job.restart.emplace().ranks;
  options.job.restart->next_index = groups.size();
  for (std::uint32_t rank = 0; rank < groups.size(); ++rank) {
    saved.emplace_back().index = rank;
    for (std::uint32_t other = 0; other < groups.size(); ++other) {
      if (other != rank && groups[other] == groups[rank]) saved[rank].companions.push_back(other);
    }
  }
  const Strings words = split(flags, " ");
  constexpr std::array<std::string_view, 4> allowed{"-hosts", "-ppn", "-bynode", "-genv"};
  const JobSpec job =
      rebuild_job(parse_flags({words.begin(), words.end()}, options, allowed, ""), {});
  std::string result;
  for (const runtime::RankSpec& rank : job.ranks) {
    result += job.hosts[static_cast<std::size_t>(rank.host)].name;
  }
  return result;
}

TEST(Restart, KeepsCompanionsTogether) {
  EXPECT_EQ(hosts_after_restart("wxyz", "-hosts a:2,b:2 -bynode"), "abab");
  EXPECT_EQ(hosts_after_restart("xxyy", "-hosts a:4,b:4"), "aaaa");
  EXPECT_EQ(hosts_after_restart("xyxy", "-hosts a:2,b:2"), "abab");
  EXPECT_EQ(hosts_after_restart("xxyy", "-hosts a:3,b:3"), "aabb");
  EXPECT_EQ(hosts_after_restart("xxyy", "-hosts a,b,c,d"), "aabb");
  EXPECT_EQ(hosts_after_restart("xyyy", "-hosts a:2,b:3"), "abbb");
  EXPECT_EQ(hosts_after_restart("xxyy", "-hosts a,b,c,d -genv SHOAL_KEEP_SHARED_TOGETHER 0"),
            "abcd");
}

TEST(JobEnvironment, AMisspeltSettingGetsAWarning) {
  Strings warnings;
  job_of("p", {{"SHOAL_RECV_POOL_GROWHT", "0"}, {"SHOAL_CC", "gcc"}}, &warnings);
  EXPECT_EQ(
      warnings,
      Strings{"SHOAL_RECV_POOL_GROWHT is not a setting; did you mean SHOAL_RECV_POOL_GROWTH?"});
}

}  // namespace
}  // namespace shoal::cli
