#pragma once

#include "runtime/job_spec.hpp"

namespace shoal::runtime {

// Runs the job to its end, as its coordinator, and gives mpiexec's exit status. It takes over this
// process's signals and standard descriptors, and says itself why a job failed. It throws an Error
// if the job cannot even be set up.
int run_job(const JobSpec& spec);

}  // namespace shoal::runtime
