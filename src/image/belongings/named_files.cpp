#include "image/belongings/named_files.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "image/belongings/proc.hpp"
#include "image/belongings/tails.hpp"

namespace shoal::image {
namespace {

// Whoever can read such a file reads it through this host's cache.
bool is_on_local_disk(int file) {
  constexpr std::array<long, 6> local{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
                                      TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, F2FS_SUPER_MAGIC};
  struct statfs system {};
  return ::fstatfs(file, &system) == 0 && std::ranges::count(local, system.f_type) != 0;
}

// Where mkstemp(3) and its like put files. A folder below these may hold a run's real output.
bool is_in_temporary_folder(std::string_view path) {
  const std::string_view folder = folder_part(path);
  const char* const setting = std::getenv("TMPDIR");
  std::string_view chosen = setting ? setting : "/tmp";
  while (chosen.ends_with('/')) chosen.remove_suffix(1);
  return folder == chosen || folder == "/tmp" || folder == "/var/tmp";
}

// Past the cache of a network file system.
bool find_true_length(int file, std::uint64_t& length) {
  struct statx status {};
  if (::statx(file, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status) != 0)
    return false;
  length = status.stx_size;
  return true;
}

// Empty if the file is there. A batch system's temporary folder goes with its job.
Fd make_if_missing(const Descriptor& descriptor) {
  PathText path("{}", descriptor.path);
  for (char* slash = path.data(); (slash = std::strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    ::mkdir(path.c_str(), S_IRWXU);
  }
  return Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                   (descriptor.mode & ACCESSPERMS) | S_IRUSR | S_IWUSR));
}

int access_needed_by(const Descriptor& descriptor) {
  return (descriptor.reads() ? R_OK : F_OK) | (descriptor.writes() ? W_OK : F_OK);
}

}  // namespace

void NamedFiles::look(const Descriptors& descriptors) {
  others_ = descriptors.originals(Descriptor::Kind::other_path);
  for (const SameFile same : descriptors.by_file(Descriptor::Kind::file)) {
    File& file = files_.emplace_back(File{same});
    for (const Descriptor* descriptor : same) {
      file.read |= descriptor->reads();
      file.written |= descriptor->writes();
      file.only_appended &= !descriptor->reads() && (descriptor->flags & O_APPEND);
    }
    file.travels =
        checkpoint_ && file.read && file.written && is_in_temporary_folder(file.first().path);
  }
}

void NamedFiles::list_needs(std::vector<NeededPath>& needed) const {
  for (const File& file : files_) {
    if (file.travels) continue;
    needed.push_back(
        {std::string(file.first().path), (file.read ? R_OK : F_OK) | (file.written ? W_OK : F_OK)});
  }
  for (const Descriptor* other : others_) {
    if (S_ISLNK(other->mode) || other->path.starts_with("/proc/self")) continue;
    needed.push_back({std::string(other->path), access_needed_by(*other)});
  }
}

bool NamedFiles::flush(Obstacles& obstacles) const {
  for (const File& file : files_) {
    if (!file.written || (!checkpoint_ && is_on_local_disk(file.first().number))) continue;
    const Descriptor& writer = **std::ranges::find_if(file.descriptors, &Descriptor::writes);
    if (::fdatasync(writer.number) != 0 && errno != EINVAL) return cannot_save(writer, obstacles);
  }
  return true;
}

bool NamedFiles::send(ContentsStream& stream, Obstacles& obstacles) const {
  for (const File& file : files_) {
    std::uint64_t length = 0;
    if (!find_true_length(file.first().number, length) || !stream.send_number(length) ||
        (file.travels && !stream.send_file(file.descriptors))) {
      return cannot_save(file.first(), obstacles);
    }
  }
  return true;
}

bool NamedFiles::restore(const ContentsStream& stream, Obstacles& obstacles) {
  for (File& file : files_) {
    if (!restore_file(file, stream, obstacles)) return false;
  }
  return std::ranges::all_of(others_, [&](const Descriptor* other) {
    return Descriptors::reopen(*other, other->path.c_str(), obstacles);
  });
}

bool NamedFiles::restore_file(File& file, const ContentsStream& stream,
                              Obstacles& obstacles) const {
  const Descriptor& first = file.first();
  if (!stream.receive_number(file.length)) return cannot_rebuild(first, obstacles);
  if (file.travels) {
    const Fd made = make_if_missing(first);
    if (!stream.receive_file(made.get())) {
      cannot_rebuild(first, obstacles);
      if (made) ::unlink(first.path.c_str());
      return false;
    }
  }
  for (const Descriptor* descriptor : file.descriptors) {
    if (!Descriptors::reopen(*descriptor, descriptor->path.c_str(), obstacles)) return false;
  }
  // Another rank may still be filling a temporary file. A log may have been rotated.
  if (!file.written || file.travels || (checkpoint_ && file.only_appended)) return true;
  std::uint64_t length = 0;
  if (!find_true_length(first.number, length)) return cannot_rebuild(first, obstacles);
  return length >= file.length ||
         obstacles.add("writes to '{}', which had {} bytes {} and has only {} {}", first.path,
                       file.length, checkpoint_ ? "at the checkpoint" : "on its old host", length,
                       checkpoint_ ? "now" : "here");
}

bool NamedFiles::rewind(int tether, Obstacles& obstacles) const {
  const std::span buffer = make_copy_buffer(arena_);
  for (const File& file : files_) {
    const Descriptor& first = file.first();
    std::uint64_t length = 0;
    if (!find_true_length(first.number, length)) return cannot_rebuild(first, obstacles);
    if (length < file.length) {
      send_remark(tether, PathText("'{}' had {} bytes at the checkpoint, and has only {} now",
                                   first.path, file.length, length));
    } else if (length > file.length && file.written &&
               !cut_tail(first.path, static_cast<off_t>(file.length), buffer, tether, obstacles)) {
      return false;
    }
  }
  return true;
}

}  // namespace shoal::image
