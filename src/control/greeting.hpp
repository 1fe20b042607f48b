// The first bytes between a daemon and its parent. Their layout is frozen for ever, so that any two
// builds can refuse each other by name.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/secret.hpp"

namespace shoal::control {

struct Greeting {
  std::array<char, 8> magic;             // "Shoal", padded with NULs
  std::array<std::uint8_t, 4> protocol;  // little-endian
  std::array<char, 36> release;          // padded with NULs
  Nonce nonce;
};
static_assert(sizeof(Greeting) == 64);

// This build's, with a fresh nonce.
Greeting make_greeting();

// Throws an Error, which names both builds, unless `greeting` is from one with this protocol.
void require_same_protocol(const Greeting& greeting, std::string_view sender);

}  // namespace shoal::control
