// The variables that a job's ranks get from mpiexec's environment and flags.
#pragma once

#include "base/settings.hpp"
#include "cli/job_builder.hpp"

namespace shoal::cli {

// Fills in the environment of the job and of each of its applications, and checks Shoal's settings.
void set_environments(runtime::JobSpec& job, const Options& options,
                      const Surroundings& surroundings);

// For a restart: lays the settings of this shell and of the flags over those that `job` had.
Settings renew_settings(runtime::JobSpec& job, const Options& options,
                        const Surroundings& surroundings);

}  // namespace shoal::cli
