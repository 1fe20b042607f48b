#include "runtime/checkpoint/held_build.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "runtime/checkpoint/layout.hpp"

namespace shoal::runtime::checkpoint {
namespace {

bool is_whole_file(const Path& path, const Contents& contents) {
  try {
    open_whole_file(path, contents);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

// The prefix may be /usr/local, so only lib/shoal is taken whole.
HeldBuild::HeldBuild(Path prefix) : prefix_(std::move(prefix)) {
  try {
    for (const char* path : build_files) hold(path);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(prefix_ / "lib/shoal")) {
      if (!entry.is_directory()) hold(entry.path().lexically_relative(prefix_));
    }
  } catch (const std::exception& error) {
    failure_ = error.what();
  }
}

void HeldBuild::hold(const Path& path) {
  const Path source = prefix_ / path;
  File& file = files_[path];
  file.descriptor.reset(::open(source.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.descriptor || ::fstat(file.descriptor.get(), &file.status) != 0) {
    fail_with_errno("cannot read " + named(source));
  }
  std::error_code no_link;
  file.link = std::filesystem::read_symlink(source, no_link);
}

void HeldBuild::require_unchanged(const Path& path, const File& file) const {
  struct stat now {};
  if (::fstat(file.descriptor.get(), &now) != 0) {
    fail_with_errno("cannot read " + named(prefix_ / path));
  }
  if (now.st_size != file.status.st_size || now.st_mtim.tv_sec != file.status.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != file.status.st_mtim.tv_nsec) {
    fail(ErrorClass::other, "{} has been written over since the job started",
         named(prefix_ / path));
  }
}

std::string HeldBuild::name() {
  if (!failure_.empty()) fail(ErrorClass::other, "Shoal's installation is not whole: {}", failure_);
  if (!name_.empty()) return name_;
  Checksum all;
  for (auto& [path, file] : files_) {
    file.contents = contents_of(file.descriptor, prefix_ / path);
    require_unchanged(path, file);
    all.add(path.string() + ' ' + file.contents.checksum);
  }
  return name_ = text("{}{:.16}", build_prefix, all.result().checksum);
}

std::map<Path, Contents> HeldBuild::copy_to(const Path& folder, const Path& scratch) {
  name();
  std::map<Path, Contents> listing;
  std::set<Path> folders{folder};
  for (const auto& [path, file] : files_) {
    listing[path] = file.contents;
    Path on_the_way = folder;
    for (const Path& part : path.parent_path()) folders.insert(on_the_way /= part);
  }
  for (const Path& inner : folders) {
    if (!make_private_folder(inner)) require_own_folder(inner);
  }
  for (const auto& [path, file] : files_) {
    if (is_whole_file(folder / path, file.contents)) continue;
    copy_file(path, file, folder / path, scratch / path.filename());
  }
  std::ranges::for_each(folders, sync_folder);
  return listing;
}

// A library's second name stays a link, or a process could load the library twice.
void HeldBuild::copy_file(const Path& path, const File& file, const Path& destination,
                          const Path& draft) {
  if (!file.link.empty() && files_.contains(path.parent_path() / file.link)) {
    if (::symlink(file.link.c_str(), draft.c_str()) != 0 ||
        ::rename(draft.c_str(), destination.c_str()) != 0) {
      fail_with_errno("cannot write " + named(destination));
    }
    return;
  }
  NewFile copy(draft, S_IRWXU);
  read_pieces(file.descriptor, prefix_ / path, [&](std::string_view piece) { copy.write(piece); });
  if (copy.finish() != file.contents) {
    fail(ErrorClass::other, "{} has been written over since the job started",
         named(prefix_ / path));
  }
  copy.move_to(destination);
}

}  // namespace shoal::runtime::checkpoint
