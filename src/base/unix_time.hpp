#pragma once

#include <chrono>
#include <cstdint>

namespace shoal {

// By the clock that hosts have in common.
inline std::int64_t unix_now_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace shoal
