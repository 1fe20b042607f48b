// A job as mpiexec's command line describes it, with every rank placed on a host.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/ids.hpp"
#include "runtime/checkpoint/saved_job.hpp"

namespace shoal::runtime {

using Environment = std::map<std::string, std::string>;

struct HostSpec {
  std::string name;
  std::uint32_t slots = 1;
  bool spare = false;
  std::optional<std::uint32_t> ranks_max = {};  // max_slots in a host file
};

// One of the programs between the colons.
struct Application {
  std::vector<std::string> command;
  Environment environment;                // laid over the job's
  std::string working_directory;          // absolute
  std::vector<std::string> withheld;      // inherited variables that the ranks do not get
  std::vector<std::string> folders = {};  // where to look for the program first; absolute
  // The working directory is only where mpiexec or a parent happens to be, so hosts may lack it.
  bool may_lack_directory = false;
};

struct RankSpec {
  std::uint32_t application = 0;
  HostId host{};  // an index into JobSpec::hosts
};

// How a daemon binds its ranks. See runtime/binding.hpp.
struct BindingSpec {
  enum class Level { automatic, none, hwthread, core, l1, l2, l3, numa, package };
  Level bind_to = Level::automatic;
  Level map_by = Level::automatic;     // ranks go round the objects of this level
  std::uint32_t cores_per_rank = 0;    // PE=N; 0 if not given
  std::uint32_t ranks_per_object = 0;  // ppr:N; each object takes N ranks before the next gets any
  bool number_by_object = false;       // the ranks of one object get consecutive local ranks
  bool hwthreads_are_cores = false;
  bool report = false;
};

// By whose leave a job has some hosts.
struct Grant {
  std::string manager;          // slurm, oar, pbs, lsf or grid-engine
  std::string id;               // the manager's job
  std::set<std::string> hosts;  // in lower case
};

struct LauncherSpec {
  enum class Kind { automatic, local, ssh, slurm, oar };
  Kind kind = Kind::automatic;
  std::string program;              // -launcher-exec
  std::optional<Grant> grant = {};  // of the allocation that this process runs in
};

struct OutputSpec {
  enum class Label { none, rank, tagged };  // -l gives "[0] ", --tag-output "[1,0]<stdout>: "
  Label label = Label::none;
  std::string file_prefix;  // --output-filename
  std::string trace_file = {};
};

struct CheckpointSpec {
  std::string folder;  // absolute, if either of the others is set
  std::optional<std::chrono::milliseconds> period;
  int signal = 0;  // checkpoint and stop on this one, unless 0
};

struct JobSpec {
  enum class OnFailure { abort, keep_going, restart };

  std::string name;
  std::vector<HostSpec> hosts;
  std::vector<Application> applications;
  std::vector<RankSpec> ranks;
  Environment environment;  // laid over each daemon's own
  std::uint32_t universe_size = 1;
  std::uint32_t standbys = 0;
  BindingSpec binding;
  LauncherSpec launcher;
  OutputSpec output;
  std::optional<std::uint32_t> stdin_rank = 0;
  bool stdin_to_all = false;
  std::optional<std::chrono::milliseconds> timeout;
  OnFailure on_failure = OnFailure::abort;
  CheckpointSpec checkpoints;
  std::optional<SavedJob> restart;  // the ranks are rebuilt from this, not started
  // The job's id, if its ranks run already, and have started this mpiexec.
  std::optional<std::uint32_t> adopted_job;
};

}  // namespace shoal::runtime
