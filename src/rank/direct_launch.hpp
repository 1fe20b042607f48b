// Processes that mpiexec did not start: who did, and how the tasks of a PMIx launcher, such as
// srun, become one job.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace shoal::rank {

enum class StartedBy { mpiexec, pmix, nobody };

// From the environment. Throws an Error if a launcher that Shoal cannot serve has started several
// tasks, each of which would be rank 0 of 1.
StartedBy find_who_started(bool run_alone);

// Starts the job's coordinator and daemons with the other tasks, and calls `join`, unless this is
// the only task. A failure that the others cannot see ends them all.
void meet_through_pmix(
    const std::function<void(const std::string& socket, std::uint32_t rank)>& join);

}  // namespace shoal::rank
