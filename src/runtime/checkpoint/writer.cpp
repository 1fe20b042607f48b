#include "runtime/checkpoint/writer.hpp"

#include <optional>

#include "base/error.hpp"
#include "runtime/checkpoint/held_build.hpp"
#include "runtime/checkpoint/job_file.hpp"
#include "runtime/checkpoint/layout.hpp"
#include "runtime/checkpoint/manifest.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::runtime {
namespace {

using checkpoint::Path;

// A daemon's write to another folder of the same name would go unnoticed until the restart.
void require_images(const Path& save, const SavedJob& saved) {
  for (const SavedRank& rank : saved.ranks) {
    const Path path = save / rank.image.file;
    std::error_code missing;
    if (std::filesystem::file_size(path, missing) == rank.image.bytes) continue;
    fail(ErrorClass::other, "{} is not here as its host wrote it", checkpoint::named(path));
  }
}

}  // namespace

struct CheckpointWriter::Parts {
  explicit Parts(const Path& prefix) : build(prefix) {}

  checkpoint::HeldBuild build;
  // From begin() to tidy().
  std::optional<checkpoint::Store> store;
  Path save;
  checkpoint::Manifest manifest;
};

CheckpointWriter::CheckpointWriter() : CheckpointWriter(installation_prefix()) {}
CheckpointWriter::CheckpointWriter(const Path& prefix) : parts_(std::make_unique<Parts>(prefix)) {}
CheckpointWriter::~CheckpointWriter() = default;

// The build is copied here, while the ranks still run.
std::string CheckpointWriter::begin(const std::string& destination, bool dry_run) {
  auto& [build, store, save, manifest] = *parts_;
  tidy();
  const Path copy = Path(checkpoint::store_name) / build.name();
  store.emplace(destination);
  store->sweep();
  save = store->make_save();
  if (dry_run) return save;
  manifest = {copy / checkpoint::build_files.front(),
              checkpoint::store_name / save.filename() / checkpoint::job_name,
              {}};
  for (const auto& [path, contents] : build.copy_to(store->folder() / copy, save)) {
    manifest.files[copy / path] = contents;
  }
  return save;
}

void CheckpointWriter::commit(const JobSpec& spec, const SavedJob& saved) {
  auto& [build, store, save, manifest] = *parts_;
  if (!store) fail(ErrorClass::intern, "no checkpoint has been begun");
  const Path& folder = store->folder();
  require_images(save, saved);
  JobSpec kept = spec;
  if (std::string& output = kept.output.file_prefix; !output.empty()) {
    output = std::filesystem::absolute(output);
  }
  // Left empty, it stands for the checkpoint's folder, wherever that is at the restart.
  std::error_code missing;
  if (std::filesystem::equivalent(spec.checkpoints.folder, folder, missing)) {
    kept.checkpoints.folder.clear();
  }
  manifest.files[manifest.state] = checkpoint::write_job_file(folder / manifest.state, kept, saved);
  checkpoint::NewFile draft(save / checkpoint::manifest_name);
  draft.write(checkpoint::format_manifest(manifest, {spec.name, saved.ranks.size()}));
  draft.finish();
  for (const Path& inner : {save / checkpoint::claims_name, save,
                            store->path() / checkpoint::pool_name, store->path(), folder}) {
    checkpoint::sync_folder(inner);
  }
  draft.move_to(folder / checkpoint::manifest_name);
  checkpoint::sync_folder(folder);

  // The new save claims what the ranks have mapped from the pool, so the old one may go.
  if (spec.restart && spec.restart->hold_on_save &&
      std::filesystem::equivalent(Path(spec.restart->folder).parent_path(), store->path(),
                                  missing)) {
    spec.restart->hold_on_save->reset();
  }
}

void CheckpointWriter::tidy() {
  std::optional<checkpoint::Store>& store = parts_->store;
  if (store) store->sweep();
  store.reset();
}

}  // namespace shoal::runtime
