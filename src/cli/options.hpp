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

  Action action = Action::run;
  std::vector<ProgramOptions> programs{1};
  runtime::HostList hosts;
  runtime::PlacementRules placement;
  RankOrder rank_order = RankOrder::unsaid;
  EnvironmentOptions environment;
  std::string working_directory;
  std::string interface;
  std::optional<std::uint32_t> universe_size;
  bool has_timeout = false;  // even one of 0, which overrides MPIEXEC_TIMEOUT
  bool display_map = false;
  runtime::JobSpec job;  // the fields that flags give directly

  ProgramOptions& program() { return programs.back(); }
};

}  // namespace shoal::cli
