#include "base/secret.hpp"

#include <sodium.h>
#include <sys/random.h>

#include <bit>

#include "base/error.hpp"

namespace shoal {

// Not randombytes_buf: in a rank, libsodium would keep state about the process that it started in.
void fill_random(std::span<unsigned char> bytes) {
  if (::getentropy(bytes.data(), bytes.size()) != 0) fail_with_errno("cannot get random bytes");
}

std::uint64_t random_number() {
  return std::bit_cast<std::uint64_t>(random_token<std::array<unsigned char, 8>>());
}

Proof prove(const Secret& secret, std::span<const std::byte> transcript) {
  Proof proof;
  crypto_auth(proof.data(), reinterpret_cast<const unsigned char*>(transcript.data()),
              transcript.size(), secret.data());
  return proof;
}

bool verify(const Secret& secret, std::span<const std::byte> transcript, const Proof& proof) {
  return crypto_verify_32(prove(secret, transcript).data(), proof.data()) == 0;
}

}  // namespace shoal
