// The variables that a job's ranks get from mpiexec's environment and flags.
#pragma once

#include "cli/job_builder.hpp"

namespace shoal::cli {

// Fills in the environment of the job and of each of its applications, and checks Shoal's settings.
void set_environments(runtime::JobSpec& job, const Options& options,
                      const Surroundings& surroundings);

}  // namespace shoal::cli
