// From a command line to a job, on a host of two packages with four cores of two threads each.
#include "cli/job_builder.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <numeric>

#include "../runtime/scratch_folder.hpp"
#include "base/words.hpp"
#include "cli/command_line.hpp"
#include "image/cpu.hpp"

namespace shoal::cli {
namespace {

using namespace std::chrono_literals;
using runtime::Environment;
using runtime::JobSpec;
using runtime::Level;
using Strings = std::vector<std::string>;
using Cases = std::vector<std::pair<std::string, std::string>>;

JobSpec job_of(const std::string& line, const Environment& environment = {},
               Strings* warnings = nullptr) {
  const auto topology = [](const runtime::BindingSpec&) {
    std::vector<unsigned> cpus(16);
    std::iota(cpus.begin(), cpus.end(), 0);
    return runtime::load_topology(cpus, false, "package:2 core:4 pu:2");
  };
  const auto warn = [&](std::string_view message) { warnings->emplace_back(message); };
  const Strings words = split(line, " ");
  return build_job(parse_command_line({words.begin(), words.end()}),
                   {environment, "/home/me", "h", topology, warn});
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
           {"-n4 p", "unknown flag '-n4'; did you mean -n?"},
           {"-l=1 p", "-l takes no value"},
           {"-hosts 3 a b -n 2 p", "-hosts: 3 hosts are announced, but only 2 follow"},
           {"-hosts a,`b` p", "-hosts: '`b`' is not a host name"},
           {"-hosts a#b p", "-hosts: 'a#b' is not a host name"},
           {"--bind-to cores p", "--bind-to: 'cores' is not one of none, hwthread, core"},
           {"--map-by ppr:2 p", "--map-by: ppr needs a count and a resource"},
           {"--map-by node:pe=x p", "--map-by: 'x' is not a whole number"},
           {"--map-by node:nolocal p", "--map-by: 'nolocal' is not one of PE=N"},
           {"--nooversubscribe -n 9 p", "9 ranks do not fit in 8 slots"},
           {"--timeout -5 p", "--timeout: '-5' is not a time"},
           {"--timeout 1h30 p", "--timeout: '1h30' is not a time"},
           {"--timeout nan p", "--timeout: 'nan' is not a time"},
           {"--stdin 2 -n 2 p", "--stdin: there is no rank 2 among 2"},
           {"-launcher rsh p", "-launcher: 'rsh' is not one of ssh, slurm, oar, local and fork"},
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
