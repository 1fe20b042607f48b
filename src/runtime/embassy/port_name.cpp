#include "runtime/embassy/port_name.hpp"

#include <arpa/inet.h>
#include <sodium.h>

#include <charconv>
#include <utility>

#include "base/error.hpp"
#include "base/hex.hpp"
#include "base/netmask.hpp"
#include "base/text.hpp"
#include "base/words.hpp"

namespace shoal::runtime {

namespace {

constexpr std::size_t port_name_bytes_max = 1024;

template <class Number>
bool read_number(std::string_view digits, Number& number, int base) {
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base);
  return error == std::errc{} && end == digits.end();
}

bool read_key(const std::string& digits, Secret& key) {
  return digits.size() == 2 * key.size() &&
         ::sodium_hex2bin(key.data(), key.size(), digits.data(), digits.size(), nullptr, nullptr,
                          nullptr) == 0;
}

bool read_addresses(const std::string& list, std::vector<std::uint32_t>& addresses) {
  for (const std::string& words : split(list, ",")) {
    in_addr address{};
    if (::inet_pton(AF_INET, words.c_str(), &address) != 1) return false;
    addresses.push_back(ntohl(address.s_addr));
  }
  return !addresses.empty() && addresses.size() <= port_addresses_max;
}

// A name that was merely cut short, or has a line break after it, still holds a good key.
std::string without_key(std::string_view words) {
  std::string shown;
  while (!words.empty()) {
    const std::size_t digits = std::min(words.find_first_not_of("0123456789abcdef"), words.size());
    const std::string_view piece = words.substr(0, std::max<std::size_t>(digits, 1));
    shown += digits >= 16 ? "..." : piece;
    words.remove_prefix(piece.size());
  }
  return shown;
}

}  // namespace

std::string to_string(const PortName& name) {
  std::string words = text("shoal:{:08x}:{}:{:016x}:{}", name.card.job, to_hex(name.card.key),
                           name.token, name.card.port);
  char separator = ':';
  for (const std::uint32_t address : name.card.addresses) {
    words += std::exchange(separator, ',') + address_text(address);
  }
  return words;
}

PortName parse_port_name(std::string_view words) {
  if (words.size() > port_name_bytes_max) {
    fail(ErrorClass::port, "a port's name has at most {} bytes", port_name_bytes_max);
  }
  const std::vector<std::string> parts = split(words, ":");
  PortName name;
  control::JobCard& card = name.card;
  if (parts.size() != 6 || parts[0] != "shoal" || !read_number(parts[1], card.job, 16) ||
      !read_key(parts[2], card.key) || !read_number(parts[3], name.token, 16) ||
      !read_number(parts[4], card.port, 10) || !read_addresses(parts[5], card.addresses)) {
    fail(ErrorClass::port, "{} is not a name that Shoal's MPI_Open_port gives",
         in_quotes(without_key(words)));
  }
  return name;
}

}  // namespace shoal::runtime
