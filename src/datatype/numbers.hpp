// The C++ types behind Number, and their loads and stores at any alignment.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

namespace shoal::datatype {

using Int128 = __int128;
using Uint128 = unsigned __int128;
using Half = _Float16;
using Quad = __float128;

// The upper half of a float.
struct Bfloat16 {
  std::uint16_t bits;
};

// Returns a value to compute with, which for the 16-bit reals is a float.
template <class T>
auto load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  if constexpr (std::is_same_v<T, Bfloat16>) {
    return std::bit_cast<float>(std::uint32_t{value.bits} << 16);
  } else if constexpr (std::is_same_v<T, Half>) {
    return static_cast<float>(value);
  } else {
    return value;
  }
}

template <class T>
using Loaded = decltype(load<T>(nullptr));

inline Bfloat16 round_to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  // A NaN here came from a Bfloat16 or from arithmetic, so its lower half is zero and cannot carry.
  const std::uint32_t to_nearest_even = 0x7fff + (bits >> 16 & 1);
  return {static_cast<std::uint16_t>((bits + to_nearest_even) >> 16)};
}

template <class T>
void store(std::byte* to, Loaded<T> value) {
  if constexpr (std::is_same_v<T, Bfloat16>) {
    store<std::uint16_t>(to, round_to_bfloat16(value).bits);
  } else if constexpr (std::is_same_v<T, long double> && std::numeric_limits<T>::digits == 64) {
    // Only 10 of its bytes have a meaning. The rest would be whatever the stack held.
    std::memset(to, 0, sizeof value);
    std::memcpy(to, &value, 10);
  } else {
    const auto stored = static_cast<T>(value);
    std::memcpy(to, &stored, sizeof stored);
  }
}

}  // namespace shoal::datatype
