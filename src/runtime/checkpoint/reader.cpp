#include "runtime/checkpoint/reader.hpp"

#include "base/error.hpp"
#include "runtime/checkpoint/job_file.hpp"
#include "runtime/checkpoint/layout.hpp"
#include "runtime/checkpoint/manifest.hpp"
#include "runtime/checkpoint/store.hpp"

namespace shoal::runtime {

using checkpoint::Path;

Path carried_program(const Path& folder) {
  const checkpoint::Manifest manifest = checkpoint::read_manifest(folder);
  checkpoint::verify_files(folder, manifest);
  return folder / manifest.program;
}

JobSpec read_checkpoint(const Path& folder, const Path& prefix) {
  const checkpoint::Manifest manifest = checkpoint::read_manifest(folder);
  const Path build = folder / manifest.program.parent_path().parent_path();
  const Path save = folder / manifest.state.parent_path();
  if (std::error_code missing; !std::filesystem::equivalent(build, prefix, missing)) {
    fail(ErrorClass::bad_file, "{} is another build's checkpoint; use `shoal restart`",
         checkpoint::named(folder));
  }
  auto hold_on_build = std::make_shared<Fd>(checkpoint::hold_in_store(build));
  auto hold_on_save = std::make_shared<Fd>(checkpoint::hold_in_store(save));
  if (checkpoint::read_manifest(folder) != manifest) {
    fail(ErrorClass::file_in_use, "a running job has just replaced the checkpoint in {}",
         checkpoint::named(folder));
  }
  checkpoint::require_own_folder(save.parent_path() / checkpoint::pool_name);
  JobSpec spec =
      checkpoint::read_job_file(folder / manifest.state, manifest.files.at(manifest.state));
  spec.restart->hold_on_build = std::move(hold_on_build);
  spec.restart->hold_on_save = std::move(hold_on_save);
  if (spec.checkpoints.folder.empty()) spec.checkpoints.folder = folder;
  return spec;
}

}  // namespace shoal::runtime
