#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shoal {

// An IPv4 address and the mask of its network, both in host byte order.
struct Ipv4Network {
  std::uint32_t address = 0;
  std::uint32_t mask = 0;

  bool contains(std::uint32_t other) const { return ((other ^ address) & mask) == 0; }
};

// Reads "10.0.0.0/24" or "10.0.0.0/255.255.255.0". Throws an Error that names the mistake.
Ipv4Network parse_netmask(std::string_view words);

std::string address_text(std::uint32_t address);

// The addresses of this host's interfaces that are up, without loopback.
std::vector<Ipv4Network> local_networks();

}  // namespace shoal
