#include "base/limits.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

namespace shoal {
namespace {

int write_limit(int error, std::span<char> room) {
  const auto write = [&](const char* pattern, rlim_t first = 0, rlim_t second = 0) {
    return std::snprintf(room.data(), room.size(), pattern, first, second);
  };
  if (error == ENFILE) return write("; the host's limit is fs.file-max");
  if (error == EMFILE) {
    const auto [soft, hard] = limit_of(RLIMIT_NOFILE);
    return write("; the limit (ulimit -n) is %lu, and the hard limit (ulimit -Hn) is %lu", soft,
                 hard);
  }
  if (error != ENOMEM) return 0;
  const rlim_t space = limit_of(RLIMIT_AS).rlim_cur, data = limit_of(RLIMIT_DATA).rlim_cur;
  if (data < space) return write("; the limit on data (ulimit -d) is %lu KiB", data >> 10);
  if (space != RLIM_INFINITY) return write("; the limit (ulimit -v) is %lu KiB", space >> 10);
  return write("; no ulimit is set, so the limit is the host's memory or vm.max_map_count");
}

}  // namespace

rlimit limit_of(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  return limit;
}

std::string_view limit_behind(int error, std::span<char> room) {
  return {room.data(), std::min<std::size_t>(write_limit(error, room), room.size() - 1)};
}

std::string cause_of(const std::exception& error) {
  std::array<char, limit_letters_max> room;
  if (dynamic_cast<const std::bad_alloc*>(&error)) {
    return std::string("out of memory").append(limit_behind(ENOMEM, room));
  }
  const auto* const failure = dynamic_cast<const std::system_error*>(&error);
  const int number = failure ? failure->code().value() : 0;
  // That is how std::thread fails.
  if (number == EAGAIN) {
    return std::string(
               "cannot start a thread, for the limit on processes (ulimit -u) or for memory")
        .append(limit_behind(ENOMEM, room));
  }
  return std::string(error.what()).append(limit_behind(number, room));
}

std::size_t strangers_allowed(std::size_t most) {
  return std::clamp<std::size_t>(limit_of(RLIMIT_NOFILE).rlim_cur / 4, 1, most);
}

}  // namespace shoal
