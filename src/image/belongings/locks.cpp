#include "image/belongings/locks.hpp"

#include <poll.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "image/belongings/proc.hpp"

namespace shoal::image {

void FileLocks::look(const Descriptors& descriptors, Obstacles& obstacles) {
  using Kind = Descriptor::Kind;
  std::pmr::string info(&arena_);
  for (const Kind kind : {Kind::file, Kind::other_path, Kind::unlinked}) {
    for (const Descriptor* descriptor : descriptors.originals(kind)) {
      read_descriptor_info(descriptor->number, info);
      for (std::string_view lines = info; !lines.empty();) {
        std::string_view line = take_line(lines);
        if (take_word(line) == "lock:") add(*descriptor, line, obstacles);
      }
    }
  }
}

// As in /proc/locks: "1: POSIX  ADVISORY  WRITE 4242 08:01:1234 0 EOF".
void FileLocks::add(const Descriptor& descriptor, std::string_view line, Obstacles& obstacles) {
  std::array<std::string_view, 8> words;
  for (std::string_view& word : words) word = take_word(line);
  const auto [place, type, advisory, access, pid, file, first, last] = words;
  if (type == "LEASE") {
    obstacles.add("holds a lease on '{}' (descriptor {})", descriptor.path, descriptor.number);
    return;
  }
  const auto start = static_cast<off_t>(leading_number(first));
  locks_.push_back({&descriptor,
                    type == "FLOCK"    ? Lock::Owner::flock
                    : type == "OFDLCK" ? Lock::Owner::description
                                       : Lock::Owner::process,
                    access == "WRITE", start,
                    last == "EOF" ? 0 : static_cast<off_t>(leading_number(last)) - start + 1});
}

// Those who wait follow the lock that they wait for: "1: -> POSIX  ADVISORY  WRITE 4243 ...".
void FileLocks::look_for_waiters(Obstacles& obstacles) const {
  std::pmr::string table(&arena_);
  if (locks_.empty() || !read_whole_file("/proc/locks", table)) return;
  for (std::string_view lines = table; !lines.empty();) {
    std::string_view line = take_line(lines);
    std::array<std::string_view, 7> words;
    for (std::string_view& word : words) word = take_word(line);
    const auto [place, arrow, type, advisory, access, pid, file] = words;
    if (arrow != "->" || leading_number(pid) == static_cast<std::uint64_t>(::getpid())) continue;
    const ino_t inode = leading_number(file.substr(file.rfind(':') + 1));
    const auto held =
        std::ranges::find(locks_, inode, [](const Lock& lock) { return lock.descriptor->inode; });
    if (held != locks_.end()) {
      obstacles.add("holds a lock on '{}' that another process waits for (descriptor {})",
                    held->descriptor->path, held->descriptor->number);
      return;
    }
  }
}

bool FileLocks::try_to_take(const Lock& lock) {
  const int number = lock.descriptor->number;
  if (lock.owner == Lock::Owner::flock) {
    return ::flock(number, (lock.exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
  }
  const struct flock range {
    static_cast<short>(lock.exclusive ? F_WRLCK : F_RDLCK), SEEK_SET, lock.start, lock.bytes, 0
  };
  return ::fcntl(number, lock.owner == Lock::Owner::process ? F_SETLK : F_OFD_SETLK, &range) == 0;
}

bool FileLocks::take(Obstacles& obstacles) const {
  constexpr int pause_ms = 10;
  int patience_ms = 3000;
  for (const Lock& lock : locks_) {
    while (!try_to_take(lock)) {
      const bool held = errno == EAGAIN || errno == EACCES;
      if (!held || patience_ms <= 0) {
        return obstacles.add("cannot lock '{}' again (descriptor {}): {}", lock.descriptor->path,
                             lock.descriptor->number,
                             held ? "another process holds the lock" : errno_text());
      }
      ::poll(nullptr, 0, pause_ms);
      patience_ms -= pause_ms;
    }
  }
  return true;
}

}  // namespace shoal::image
