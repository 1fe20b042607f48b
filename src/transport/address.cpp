#include "transport/address.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "base/error.hpp"

namespace shoal::transport {
namespace {

template <class Number>
void append(std::vector<std::uint8_t>& bytes, Number number) {
  for (std::size_t i = 0; i < sizeof number; ++i) bytes.push_back(number >> 8 * i & 255);
}

template <class Number>
Number take(std::span<const std::uint8_t>& bytes) {
  if (bytes.size() < sizeof(Number)) fail(ErrorClass::intern, "a peer's address is cut short");
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < sizeof(Number); ++i) number |= std::uint64_t{bytes[i]} << 8 * i;
  bytes = bytes.subspan(sizeof(Number));
  return static_cast<Number>(number);
}

}  // namespace

std::vector<std::uint8_t> encode(const Address& address) {
  std::vector<std::uint8_t> bytes;
  append(bytes, address.shm_name);
  append(bytes, address.tcp_port);
  append(bytes, address.ofi_port);
  append(bytes, address.ofi_kind);
  for (const std::uint32_t host : address.tcp_hosts) append(bytes, host);
  return bytes;
}

Address decode_address(std::span<const std::uint8_t> bytes) {
  Address address;
  address.shm_name = take<std::uint64_t>(bytes);
  address.tcp_port = take<std::uint16_t>(bytes);
  address.ofi_port = take<std::uint16_t>(bytes);
  address.ofi_kind = take<std::uint32_t>(bytes);
  while (!bytes.empty()) address.tcp_hosts.push_back(take<std::uint32_t>(bytes));
  return address;
}

std::vector<std::uint32_t> order_candidates(std::vector<std::uint32_t> theirs,
                                            std::span<const Ipv4Network> ours,
                                            std::uint32_t last_reached) {
  const auto likelihood = [&](std::uint32_t address) {
    const auto is_it = [&](const Ipv4Network& own) { return own.address == address; };
    const auto reaches_it = [&](const Ipv4Network& own) { return own.contains(address); };
    // An address that this host has too, such as a container bridge's, leads back here. It stays as
    // a last resort, for two host names may mean one machine.
    return std::tuple(std::ranges::none_of(ours, is_it), std::ranges::any_of(ours, reaches_it),
                      last_reached != 0 ? std::countl_zero(address ^ last_reached) : 0);
  };
  std::ranges::stable_sort(theirs, std::greater(), likelihood);
  return theirs;
}

}  // namespace shoal::transport
