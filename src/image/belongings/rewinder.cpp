#include "image/belongings/rewinder.hpp"

#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>

#include "base/fd.hpp"
#include "image/belongings/contents.hpp"

namespace shoal::image {
namespace {

// The name has the time of the file's last change, in UTC. So all ranks choose the same one, a
// restart that was interrupted chooses it again, and a later restart chooses another.
PathText name_beside(std::string_view path, std::string_view label, const timespec& changed) {
  namespace chrono = std::chrono;
  constexpr std::size_t name_bytes_max = NAME_MAX - 32;
  const chrono::sys_seconds time{chrono::seconds(changed.tv_sec)};
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(time - midnight);
  return PathText("{}/{}.{}-{}{:02}{:02}-{:02}{:02}{:02}.{:06}", folder_part(path),
                  name_part(path).substr(0, name_bytes_max), label, static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                  clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                  changed.tv_nsec / 1000);
}

bool cannot_rewind(const char* path, Obstacles& obstacles) {
  return obstacles.add("cannot take '{}' back to the checkpoint: {}", path, errno_text());
}

bool cannot_keep(const char* path, const PathText& name, Obstacles& obstacles) {
  return obstacles.add("cannot keep what was written to '{}' after the checkpoint in '{}': {}",
                       path, name.view(), errno_text());
}

// The ranks that share a file take turns by a lock on its copy, so that only one does the work and
// remarks on it. The file comes out the same without.
Fd open_in_turn(const PathText& name, const struct stat& original) {
  Fd copy(::open(name.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                 (original.st_mode & DEFFILEMODE) | S_IWUSR));
  if (copy) ::flock(copy.get(), LOCK_EX);
  return copy;
}

}  // namespace

bool find_true_length(int at, const char* path, std::uint64_t& length) {
  constexpr int flags = AT_EMPTY_PATH | AT_STATX_FORCE_SYNC;
  struct statx status {};
  if (::statx(at, path, flags, STATX_SIZE, &status) != 0) return false;
  length = status.stx_size;
  return true;
}

Rewinder::Rewinder(int tether, Obstacles& obstacles)
    : buffer_(make_copy_buffer(scratch_)),
      other_buffer_(make_copy_buffer(scratch_)),
      reporter_(tether),
      obstacles_(obstacles) {}

// Copies the end of `file` to `name`, and returns where the file ended, or -1. That is less than
// `status` says if another rank has finished and cut the file.
off_t Rewinder::keep(int file, off_t from, const struct stat& status, const PathText& name,
                     const Fd& copy) {
  if (!copy) return -1;
  off_t at = from;
  for (ssize_t got = 1; at < status.st_size && got != 0; at += got) {
    got = ::pread(file, buffer_.data(), buffer_.size(), at);
    if (got < 0 || !write_all_at(copy.get(), buffer_.first(got), at - from)) return -1;
    reporter_.progress();
  }
  if (::fsync(copy.get()) != 0) return -1;
  // A status that was taken during the other rank's cut gives a name of its own.
  if (::lseek(copy.get(), 0, SEEK_END) == 0) ::unlink(name.c_str());
  return at;
}

bool Rewinder::cut_tail(const char* path, off_t length) {
  const Fd file(::open(path, O_RDWR | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return cannot_rewind(path, obstacles_);
  if (status.st_size <= length) return true;
  const PathText name = name_beside(path, "tail", status.st_mtim);
  const Fd copy = open_in_turn(name, status);
  const off_t end = keep(file.get(), length, status, name, copy);
  if (end < 0) return cannot_keep(path, name, obstacles_);
  if (end < status.st_size) return true;
  if (::ftruncate(file.get(), length) != 0) return cannot_rewind(path, obstacles_);
  remark(
      PathText("'{}' is cut back to its {} bytes at the checkpoint; the {} bytes after them are "
               "kept in '{}'",
               path, length, end - length, name.view()));
  return true;
}

// Calls `on_difference(saved_bytes, offset)` for each block that differs, until it returns false.
// Past its end, the file counts as zeros.
template <class OnDifference>
bool Rewinder::compare(int file, const SavedContents& saved, OnDifference on_difference) {
  for (off_t at = 0; at < saved.length;) {
    const ssize_t wanted = std::min(saved.length - at, std::ssize(buffer_));
    const ssize_t bytes = ::pread(saved.store, buffer_.data(), wanted, saved.start + at);
    const ssize_t present = bytes > 0 ? ::pread(file, other_buffer_.data(), bytes, at) : -1;
    if (present < 0) return false;
    std::memset(other_buffer_.data() + present, 0, bytes - present);
    if (std::memcmp(buffer_.data(), other_buffer_.data(), bytes) != 0 &&
        !on_difference(buffer_.first(bytes), at)) {
      return false;
    }
    at += bytes;
    reporter_.progress();
  }
  return true;
}

bool Rewinder::compare_and_keep(const char* path, SavedContents& saved, Arena& arena) {
  const Fd file(::open(path, O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return cannot_rewind(path, obstacles_);
  const auto stop = [](std::span<const char>, off_t) { return false; };
  saved.differ = status.st_size < saved.length || !compare(file.get(), saved, stop);
  if (!saved.differ || status.st_size == 0) return true;
  const PathText name = name_beside(path, "later", status.st_mtim);
  if (keep(file.get(), 0, status, name, open_in_turn(name, status)) < 0)
    return cannot_keep(path, name, obstacles_);
  saved.later_copy = copy_text(name.view(), arena);
  return true;
}

bool Rewinder::put_back(const char* path, const SavedContents& saved) {
  if (!saved.differ) return cut_tail(path, saved.length);
  const Fd file(::open(path, O_RDWR | O_CLOEXEC));
  if (!file) return cannot_rewind(path, obstacles_);
  // A rank that finds the work done by another says nothing.
  const Fd turn(::open(PathText("{}", saved.later_copy).c_str(), O_WRONLY | O_CLOEXEC));
  if (turn) ::flock(turn.get(), LOCK_EX);
  bool changes = ::lseek(file.get(), 0, SEEK_END) != saved.length;
  const auto write = [&](std::span<const char> bytes, off_t offset) {
    changes = true;
    return write_all_at(file.get(), bytes, offset);
  };
  if (!compare(file.get(), saved, write) || ::ftruncate(file.get(), saved.length) != 0 ||
      (::fdatasync(file.get()) != 0 && errno != EINVAL)) {
    return cannot_rewind(path, obstacles_);
  }
  if (changes && saved.later_copy.empty()) {
    remark(
        PathText("'{}' was missing or empty, and is put back as it was at the checkpoint", path));
  } else if (changes) {
    remark(
        PathText("'{}' is put back as it was at the checkpoint; its later contents are kept in "
                 "'{}'",
                 path, saved.later_copy));
  }
  return true;
}

}  // namespace shoal::image
