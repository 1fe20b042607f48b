#include "control/greeting.hpp"

#include <cstring>

#include "base/error.hpp"
#include "base/version.hpp"

namespace shoal::control {
namespace {

constexpr std::array<char, 8> magic{"Shoal"};

}  // namespace

Greeting make_greeting() {
  Greeting greeting{magic, {}, {}, random_token<Nonce>()};
  for (std::size_t i = 0; i < 4; ++i) greeting.protocol[i] = protocol_number >> 8 * i & 0xff;
  version().copy(greeting.release.data(), greeting.release.size());
  return greeting;
}

void require_same_protocol(const Greeting& greeting, std::string_view sender) {
  if (greeting.magic != magic) fail(ErrorClass::other, "{} is not Shoal", sender);
  std::uint32_t protocol = 0;
  for (std::size_t i = 0; i < 4; ++i) protocol |= std::uint32_t{greeting.protocol[i]} << 8 * i;
  if (protocol == protocol_number) return;
  const std::string_view release(greeting.release.data(),
                                 ::strnlen(greeting.release.data(), greeting.release.size()));
  fail(ErrorClass::other,
       "{} is Shoal {} (protocol {}), but this host has Shoal {} (protocol {}); install the same "
       "build on every host",
       sender, printable(release), protocol, version(), protocol_number);
}

}  // namespace shoal::control
