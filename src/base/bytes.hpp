#pragma once

#include <cstddef>
#include <cstring>

namespace shoal {

inline constexpr std::size_t few_bytes_max = 32;

// memcpy without a call, for at most few_bytes_max. With no bytes, the pointers may be null.
inline void copy_few_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes > 16) {
    std::memcpy(to, from, 16);
    std::memcpy(to + bytes - 16, from + bytes - 16, 16);
  } else if (bytes >= 8) {
    std::memcpy(to, from, 8);
    std::memcpy(to + bytes - 8, from + bytes - 8, 8);
  } else if (bytes >= 4) {
    std::memcpy(to, from, 4);
    std::memcpy(to + bytes - 4, from + bytes - 4, 4);
  } else if (bytes > 0) {
    to[0] = from[0];
    to[bytes / 2] = from[bytes / 2];
    to[bytes - 1] = from[bytes - 1];
  }
}

// The same for any number.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes <= few_bytes_max) return copy_few_bytes(to, from, bytes);
  std::memcpy(to, from, bytes);
}

}  // namespace shoal
