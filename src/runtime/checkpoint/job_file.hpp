// A save's `job` file: the JobSpec and its ranks' images. Only the build that wrote it reads it.
#pragma once

#include "runtime/checkpoint/disk.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime::checkpoint {

Contents write_job_file(const Path& path, const JobSpec& spec, const SavedJob& saved);
// The result has `restart`, whose folder is the one that holds the file.
JobSpec read_job_file(const Path& path, const Contents& expected);

}  // namespace shoal::runtime::checkpoint
