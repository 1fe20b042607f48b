// What mpiexec's command line asks for, before it meets the environment and the hosts.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/job_spec.hpp"
#include "runtime/placement.hpp"

namespace shoal::cli {

// Which of mpiexec's variables the ranks get, and which are set for them.
struct EnvironmentOptions {
  enum class Inherit { unsaid, all, listed };
  Inherit inherit = Inherit::unsaid;
  std::set<std::string> listed;
  std::set<std::string> exported;  // passed on in any case; a name may end in '*'
  runtime::Environment set;
};

// The part between two colons.
struct ProgramOptions {
  std::vector<std::string> command;
  runtime::ProgramDemand demand;
  EnvironmentOptions environment;
  std::string working_directory;
  std::string search_path;
};

struct Options {
  enum class Action { run, dry_run, help, version };
  // --rank-by anything but node and slot: fill each object in turn, or go round them.
  enum class RankOrder { unsaid, fill, round_robin };
  // Cores for each rank. Unlike PE=N, it changes no slots, and may find too few cores.
  struct Domain {
    std::string asker;    // the flag or variable
    std::uint32_t cores;  // 0: OMP_NUM_THREADS
  };

  Action action = Action::run;
  std::vector<ProgramOptions> programs{1};
  runtime::HostList hosts;
  std::vector<std::string> host_file_lines;  // the host of each
  std::string scattered_host;                // one whose lines in a -machinefile lie apart
  std::vector<std::string> rank_file_hosts;  // by rank
  bool follows_host_file = false;            // --map-by seq
  bool avoids_own_host = false;
  bool has_mapping = false;
  runtime::PlacementRules placement;
  std::optional<Domain> domain;
  RankOrder rank_order = RankOrder::unsaid;
  EnvironmentOptions environment;
  std::string working_directory;
  std::string interface;
  std::optional<std::uint32_t> universe_size;
  bool has_timeout = false;  // even one of 0, which overrides MPIEXEC_TIMEOUT
  bool display_map = false;
  bool merges_output = false;
  runtime::Environment parameters;  // of --mca
  runtime::JobSpec job;             // the fields that flags give directly
  std::string flag;                 // the flag or variable that is being read, as it was spelt
  std::set<std::string> warnings;

  ProgramOptions& program() { return programs.back(); }
};

}  // namespace shoal::cli
