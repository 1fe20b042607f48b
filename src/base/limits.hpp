// Naming the limit that a process has run into.
#pragma once

#include <sys/resource.h>

#include <cstddef>
#include <exception>
#include <span>
#include <string>

namespace shoal {

rlimit limit_of(int resource);

// Such as "; the limit (ulimit -v) is 1024 KiB", or empty if that errno stems from no limit. It
// does not allocate, and writes to `room`.
std::string_view limit_behind(int error, std::span<char> room);
inline constexpr std::size_t limit_letters_max = 160;

// Its what(), with the limit if the C++ library or Asio has thrown it for lack of something.
std::string cause_of(const std::exception& error);

// How many callers that have not proved themselves one listener may keep, up to `most`, so that
// they never use up the process's descriptors.
std::size_t strangers_allowed(std::size_t most);

}  // namespace shoal
