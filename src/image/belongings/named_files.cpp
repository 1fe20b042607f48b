#include "image/belongings/named_files.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "image/belongings/proc.hpp"
#include "image/belongings/unlinked_files.hpp"

namespace shoal::image {
namespace {

// Cutting cannot take back what a program changes in the middle of a file that it also reads. So a
// checkpoint has the contents of such files, up to these sizes: of one, and of all that a rank has.
constexpr off_t updated_file_bytes_max = 16 << 20;
constexpr off_t updated_files_bytes_max = 64 << 20;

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

// A batch system's temporary folder goes with its job.
void make_folders_above(std::string_view file) {
  PathText path("{}", file);
  for (char* slash = path.data(); (slash = std::strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    ::mkdir(path.c_str(), S_IRWXU);
  }
}

// It stays empty until the rewind.
void make_if_missing(const Descriptor& descriptor) {
  const Fd made(::open(descriptor.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       (descriptor.mode & ACCESSPERMS) | S_IRUSR | S_IWUSR));
}

int access_needed_by(const Descriptor& descriptor) {
  return (descriptor.reads() ? R_OK : F_OK) | (descriptor.writes() ? W_OK : F_OK);
}

}  // namespace

void NamedFiles::look(const Descriptors& descriptors) {
  others_ = descriptors.originals(Descriptor::Kind::other_path);
  off_t room = updated_files_bytes_max;
  for (const SameFile same : descriptors.by_file(Descriptor::Kind::file)) {
    File& file = files_.emplace_back(File{same});
    for (const Descriptor* descriptor : same) {
      file.read |= descriptor->reads();
      file.written |= descriptor->writes();
      file.only_appended &= !descriptor->writes() || (descriptor->flags & O_APPEND);
    }
    if (!checkpoint_ || !file.read || !file.written) continue;
    file.is_temporary = is_in_temporary_folder(file.path());
    const off_t length = file.first().length;
    file.travels = file.is_temporary ||
                   (!file.only_appended && length <= std::min(updated_file_bytes_max, room));
    if (file.travels && !file.is_temporary) room -= length;
  }
}

void NamedFiles::list_needs(std::vector<NeededPath>& needed) const {
  for (const File& file : files_) {
    if (file.is_temporary) continue;
    if (file.travels) {
      needed.push_back({std::string(folder_part(file.path())) + '/', X_OK});
    } else {
      needed.push_back({file.path(), (file.read ? R_OK : F_OK) | (file.written ? W_OK : F_OK)});
    }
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
    if (!find_true_length(file.first().number, "", length) || !stream.send_number(length) ||
        (file.travels && !stream.send_file(file.descriptors))) {
      return cannot_save(file.first(), obstacles);
    }
  }
  return true;
}

bool NamedFiles::restore(ContentsStream& stream, Rewinder& rewinder, Obstacles& obstacles) {
  for (File& file : files_) {
    if (!restore_file(file, stream, rewinder, obstacles)) return false;
  }
  return std::ranges::all_of(others_, [&](const Descriptor* other) {
    return Descriptors::reopen(*other, other->path.c_str(), obstacles);
  });
}

bool NamedFiles::restore_file(File& file, ContentsStream& stream, Rewinder& rewinder,
                              Obstacles& obstacles) {
  std::uint64_t length = 0;
  if (!stream.receive_number(length)) return cannot_rebuild(file.first(), obstacles);
  file.saved.length = static_cast<off_t>(length);
  if (file.is_temporary) make_folders_above(file.path());
  if (file.travels) make_if_missing(file.first());
  for (const Descriptor* descriptor : file.descriptors) {
    if (!Descriptors::reopen(*descriptor, descriptor->path.c_str(), obstacles)) return false;
  }
  if (!file.travels) return check_length(file, obstacles);
  if (!receive_contents(file, stream)) {
    return obstacles.add("cannot unpack '{}' from the checkpoint: {}", file.path(), errno_text());
  }
  return rewinder.compare_and_keep(file.path(), file.saved, arena_);
}

bool NamedFiles::receive_contents(File& file, ContentsStream& stream) {
  if (!store_) store_ = make_unlinked_near(file.path());
  if (!store_) return false;
  file.saved.store = store_.get();
  file.saved.start = ::lseek(store_.get(), 0, SEEK_END);
  if (!stream.receive_file(store_.get())) return false;
  file.saved.length = ::lseek(store_.get(), 0, SEEK_END) - file.saved.start;
  return true;
}

// Writing on would leave a gap of zeros, but not in a log, which may have been rotated.
bool NamedFiles::check_length(const File& file, Obstacles& obstacles) const {
  if (!file.written || (checkpoint_ && file.only_appended)) return true;
  std::uint64_t length = 0;
  if (!find_true_length(file.first().number, "", length)) {
    return cannot_rebuild(file.first(), obstacles);
  }
  return static_cast<off_t>(length) >= file.saved.length ||
         obstacles.add("writes to '{}', which had {} bytes {} and has only {} {}", file.path(),
                       file.saved.length, checkpoint_ ? "at the checkpoint" : "on its old host",
                       length, checkpoint_ ? "now" : "here");
}

bool NamedFiles::rewind(Rewinder& rewinder, Obstacles& obstacles) {
  const Fd store = std::move(store_);
  return std::ranges::all_of(files_, [&](const File& file) {
    if (file.travels) return rewinder.put_back(file.path(), file.saved);
    std::uint64_t length = 0;
    if (!find_true_length(file.first().number, "", length)) {
      return cannot_rebuild(file.first(), obstacles);
    }
    const off_t added = static_cast<off_t>(length) - file.saved.length;
    if (added < 0) {
      rewinder.remark(PathText("'{}' had {} bytes at the checkpoint, and has only {} now",
                               file.path(), file.saved.length, length));
    }
    return added <= 0 || !file.written || rewinder.cut_tail(file.path(), file.saved.length);
  });
}

}  // namespace shoal::image
