#include "image/belongings/tails.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <chrono>

#include "base/fd.hpp"
#include "image/belongings/contents.hpp"
#include "image/tether.hpp"

namespace shoal::image {
namespace {

// The name has the time of the file's last change, in UTC. So all ranks choose the same one, a
// restart that was interrupted chooses it again, and a later restart chooses another.
PathText name_for_tail(std::string_view path, const timespec& changed) {
  namespace chrono = std::chrono;
  constexpr std::size_t name_bytes_max = NAME_MAX - 32;
  const chrono::sys_seconds time{chrono::seconds(changed.tv_sec)};
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(time - midnight);
  return PathText("{}/{}.tail-{}{:02}{:02}-{:02}{:02}{:02}.{:06}", folder_part(path),
                  name_part(path).substr(0, name_bytes_max), static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                  clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                  changed.tv_nsec / 1000);
}

// Returns how many bytes it has copied, or -1.
off_t copy_tail(int file, off_t length, off_t end, int tail, std::span<char> buffer) {
  off_t copied = 0;
  while (length + copied < end) {
    const ssize_t got = ::pread(file, buffer.data(), buffer.size(), length + copied);
    if (got == 0) break;
    if (got < 0 || !write_all_at(tail, buffer.first(got), copied)) return -1;
    copied += got;
  }
  return copied;
}

}  // namespace

bool cut_tail(const std::pmr::string& path, off_t length, std::span<char> buffer, int tether,
              Obstacles& obstacles) {
  const auto cannot_cut = [&] {
    return obstacles.add("cannot cut '{}' back to its {} bytes at the checkpoint: {}", path, length,
                         errno_text());
  };
  const Fd file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return cannot_cut();
  if (status.st_size <= length) return true;

  const PathText name = name_for_tail(path, status.st_mtim);
  const auto cannot_keep = [&] {
    return obstacles.add("cannot keep the end of '{}' in '{}': {}", path, name.view(),
                         errno_text());
  };
  const Fd tail(::open(name.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                       status.st_mode & DEFFILEMODE));
  if (!tail) return cannot_keep();
  // The lock only spares work. Where there are none, the ranks write the same bytes to the same
  // places, until the first has finished and cuts the file.
  ::flock(tail.get(), LOCK_EX);
  const off_t copied = copy_tail(file.get(), length, status.st_size, tail.get(), buffer);
  if (copied < 0 || ::fsync(tail.get()) != 0) return cannot_keep();
  if (length + copied < status.st_size) {
    // Another rank has cut it. If that fell within our fstat(), we have made a name of our own.
    if (::lseek(tail.get(), 0, SEEK_END) == 0) ::unlink(name.c_str());
    return true;
  }
  if (::ftruncate(file.get(), length) != 0) return cannot_cut();
  send_remark(tether, PathText("'{}' is cut back to its {} bytes at the checkpoint; the {} bytes "
                               "after them are kept in '{}'",
                               path, length, copied, name.view()));
  return true;
}

// A broken tether is noticed at the next word.
void send_remark(int tether, const PathText& remark) {
  const std::string_view text = remark.view();
  const TetherMessage message{Word::remark, static_cast<std::uint32_t>(text.size())};
  if (send_all(tether, &message, sizeof message)) send_all(tether, text.data(), text.size());
}

}  // namespace shoal::image
