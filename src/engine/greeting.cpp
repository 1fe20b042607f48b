#include "engine/greeting.hpp"

#include <cstring>

#include "base/text.hpp"
#include "base/version.hpp"

namespace shoal::engine {
namespace {

constexpr std::array<char, 8> shoal_magic = {'S', 'h', 'o', 'a', 'l', 'M', 'P', 'I'};

struct Transcript {
  Transcript(const Greeting& said, const Nonce& answered_nonce)
      : greeting(said), answered(answered_nonce) {
    greeting.proof = {};
  }
  std::span<const std::byte> bytes() const { return std::as_bytes(std::span(this, 1)); }

  Greeting greeting;
  Nonce answered;
};

}  // namespace

Preamble Preamble::of_this_build() {
  Preamble preamble{shoal_magic, protocol_number, {}};
  shoal::version().copy(preamble.version.data(), preamble.version.size());
  return preamble;
}

bool Preamble::is_shoal() const { return magic == shoal_magic; }

std::string Preamble::describe() const {
  const std::string_view name(version.data(), ::strnlen(version.data(), version.size()));
  return text("Shoal {} (protocol {})", printable(name), protocol);
}

void Greeting::sign(const Secret& secret, const Nonce& answered) {
  preamble = Preamble::of_this_build();
  nonce = random_token<Nonce>();
  proof = prove(secret, Transcript(*this, answered).bytes());
}

bool Greeting::is_genuine(const Secret& secret, const Nonce& answered) const {
  return verify(secret, Transcript(*this, answered).bytes(), proof);
}

}  // namespace shoal::engine
