// Turns mpiexec's options into the job that the runtime starts.
#pragma once

#include <functional>
#include <string>

#include "cli/options.hpp"
#include "runtime/topology.hpp"

namespace shoal::cli {

// The host and the shell that mpiexec runs in.
struct Surroundings {
  runtime::Environment environment;
  std::string working_directory;
  std::string host_name;
  std::function<runtime::Topology(const runtime::BindingSpec&)> topology;
  std::function<void(std::string_view)> warn;
};

Surroundings own_surroundings();

// Throws an Error for whatever can be known to be wrong before anything starts.
runtime::JobSpec build_job(Options options, const Surroundings& surroundings);

// The same for `options.job` as a checkpoint has it, with the flags of a restart laid over it.
runtime::JobSpec rebuild_job(Options options, const Surroundings& surroundings);

// A line for each host: its name, its slots and its ranks.
std::string describe_placement(const runtime::JobSpec& job);

}  // namespace shoal::cli
