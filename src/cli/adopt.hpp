// `mpiexec --adopt`: the coordinator of ranks that run already. See control/adoption.hpp.
#pragma once

namespace shoal::cli {

// Gives the exit status.
int adopt_ranks();

}  // namespace shoal::cli
