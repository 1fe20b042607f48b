// Opens a checkpoint for a restart. Both throw an Error that says why one is refused.
#pragma once

#include <filesystem>

#include "runtime/job_spec.hpp"

namespace shoal::runtime {

// For the `shoal` of any release: checks the build that the checkpoint carries, and gives the
// program to run.
std::filesystem::path carried_program(const std::filesystem::path& folder);

// For that program, which is in `prefix`: the job as it was saved, with `restart` set, and with no
// hosts. `folder` is absolute. The daemons check the images' contents.
JobSpec read_checkpoint(const std::filesystem::path& folder, const std::filesystem::path& prefix);

}  // namespace shoal::runtime
