// The coordinator's part in writing checkpoints, one at a time.
#pragma once

#include <filesystem>
#include <memory>

#include "runtime/checkpoint/saved_job.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

// Calls other than the constructor come on a worker thread, one at a time. They block, and throw an
// Error that names the cause.
class CheckpointWriter {
 public:
  // Takes hold of the running build, which may be replaced or deleted before the first checkpoint.
  CheckpointWriter();
  explicit CheckpointWriter(const std::filesystem::path& prefix);
  ~CheckpointWriter();

  // Makes `destination` if need be, and in it a folder for the images, which it returns. Until
  // commit(), a restart sees only the checkpoint that was there before.
  std::string begin(const std::string& destination, bool dry_run);
  // `spec` has the job's hosts and each rank's present place.
  void commit(const JobSpec& spec, const SavedJob& saved);
  // Ends what begin() began: removes the previous checkpoint after a commit(), and otherwise what
  // begin() and the daemons have made. It does not throw.
  void tidy();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace shoal::runtime
