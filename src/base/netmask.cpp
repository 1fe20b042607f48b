#include "base/netmask.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <bit>
#include <charconv>
#include <memory>
#include <optional>

#include "base/error.hpp"

namespace shoal {
namespace {

std::optional<std::uint32_t> parse_address(std::string_view words) {
  in_addr address{};
  if (::inet_pton(AF_INET, std::string(words).c_str(), &address) != 1) return std::nullopt;
  return ntohl(address.s_addr);
}

std::optional<std::uint32_t> parse_mask(std::string_view words) {
  if (const auto mask = parse_address(words)) {
    return std::countl_one(*mask) == std::popcount(*mask) ? mask : std::nullopt;
  }
  unsigned bits = 0;
  const auto [end, error] = std::from_chars(words.begin(), words.end(), bits);
  if (error != std::errc{} || end != words.end() || bits > 32) return std::nullopt;
  return static_cast<std::uint32_t>(~std::uint64_t{0} << (32 - bits));
}

std::uint32_t address_of(const sockaddr* address) {
  return ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
}

}  // namespace

Ipv4Network parse_netmask(std::string_view words) {
  if (const auto slash = words.find('/'); slash != std::string_view::npos) {
    const auto address = parse_address(words.substr(0, slash));
    const auto mask = parse_mask(words.substr(slash + 1));
    if (address && mask) return {*address & *mask, *mask};
  }
  fail(ErrorClass::arg, "'{}' is not a network such as 10.0.0.0/24 or 10.0.0.0/255.255.255.0",
       printable(words));
}

std::string address_text(std::uint32_t address) {
  return text("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255);
}

std::vector<Ipv4Network> local_networks() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) fail_with_errno("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::vector<Ipv4Network> networks;
  for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
    if (!entry->ifa_addr || entry->ifa_addr->sa_family != AF_INET) continue;
    if (!(entry->ifa_flags & IFF_UP) || (entry->ifa_flags & IFF_LOOPBACK)) continue;
    networks.push_back({address_of(entry->ifa_addr), address_of(entry->ifa_netmask)});
  }
  return networks;
}

}  // namespace shoal
