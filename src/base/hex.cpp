#include "base/hex.hpp"

#include <sodium.h>

namespace shoal {

std::string to_hex(std::span<const unsigned char> bytes) {
  std::string digits(2 * bytes.size(), '\0');
  ::sodium_bin2hex(digits.data(), digits.size() + 1, bytes.data(), bytes.size());
  return digits;
}

std::string to_hex(std::string_view bytes) {
  return to_hex(std::span(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()));
}

std::optional<std::string> from_hex(std::string_view digits) {
  std::string bytes(digits.size() / 2, '\0');
  if (::sodium_hex2bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), digits.data(),
                       digits.size(), nullptr, nullptr, nullptr) != 0) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace shoal
