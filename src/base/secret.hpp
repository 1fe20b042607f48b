// A job's secret, and proofs of holding it. The secret itself never crosses a network socket.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace shoal {

using Secret = std::array<unsigned char, 32>;
using Nonce = std::array<unsigned char, 16>;
using Proof = std::array<unsigned char, 32>;

void fill_random(std::span<unsigned char> bytes);

template <class Token>
Token random_token() {
  Token token;
  fill_random(token);
  return token;
}

std::uint64_t random_number();

// A keyed hash of `transcript`, which should hold both sides' nonces and the prover's role.
Proof prove(const Secret& secret, std::span<const std::byte> transcript);
bool verify(const Secret& secret, std::span<const std::byte> transcript, const Proof& proof);

}  // namespace shoal
