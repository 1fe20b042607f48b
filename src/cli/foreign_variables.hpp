// The variables, and the parameters of --mca, by which job scripts steer other MPIs' launchers.
#pragma once

#include "cli/job_builder.hpp"

namespace shoal::cli {

// Fills in what the flags have left unsaid. A site's modules set such variables for every job, so
// a value that cannot be used leaves a warning, and is no error.
void read_foreign_variables(Options& options, const Surroundings& surroundings, bool in_allocation);

}  // namespace shoal::cli
