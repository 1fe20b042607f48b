// What a process publishes about where it listens, and the choice of routes to it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/netmask.hpp"

namespace shoal::transport {

struct Address {
  std::uint64_t shm_name = 0;  // 0: it does not take shared memory
  std::uint16_t tcp_port = 0;  // 0: it does not take TCP
  std::uint16_t ofi_port = 0;  // for handshakes; 0: it has no fabric open
  std::uint32_t ofi_kind = 0;  // of its endpoint
  // Where those ports are. Loopback stands here only if the process listens nowhere else.
  std::vector<std::uint32_t> tcp_hosts;
};

std::vector<std::uint8_t> encode(const Address& address);
// Throws an Error if the bytes are malformed.
Address decode_address(std::span<const std::uint8_t> bytes);

// Which of another host's addresses to try, the likeliest first. `last_reached` is an address that
// has answered before, or 0.
std::vector<std::uint32_t> order_candidates(std::vector<std::uint32_t> theirs,
                                            std::span<const Ipv4Network> ours,
                                            std::uint32_t last_reached);

}  // namespace shoal::transport
