// A save's `job` file: the JobSpec and its ranks' images. Only the build that wrote it reads it.
#pragma once

#include "runtime/checkpoint/disk.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime::checkpoint {

std::string format_job_file(const JobSpec& spec, const SavedJob& saved);
// Throws an Error if it is malformed.
JobSpec parse_job_file(std::string_view bytes);

Contents write_job_file(const Path& path, const JobSpec& spec, const SavedJob& saved);
// The result has `restart`, whose folder is the one that holds the file.
JobSpec read_job_file(const Path& path, const Contents& expected);

}  // namespace shoal::runtime::checkpoint
