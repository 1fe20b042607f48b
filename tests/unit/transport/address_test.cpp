#include "transport/address.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace shoal::transport {
namespace {

using Hosts = std::vector<std::uint32_t>;

constexpr std::uint32_t docker = 0xac110001;  // 172.17.0.1
const std::vector<Ipv4Network> ours = {{docker, 0xffff0000}, {0x0a000001, 0xffffff00}};

TEST(Address, SurvivesEncoding) {
  const Address address =
      decode_address(encode({0x0123456789abcdef, 54321, 12345, 99, {docker, 7}}));
  EXPECT_EQ(address.shm_name, 0x0123456789abcdefU);
  EXPECT_EQ(address.ofi_port, 12345);
  EXPECT_EQ(address.ofi_kind, 99U);
  EXPECT_EQ(address.tcp_port, 54321);
  EXPECT_EQ(address.tcp_hosts, (Hosts{docker, 7}));
}

TEST(Address, IsRefusedWhenCutShort) {
  auto bytes = encode({1, 2, 3, 4, {5}});
  bytes.pop_back();
  EXPECT_THROW(decode_address(bytes), Error);
}

TEST(Candidates, OurOwnNetworkComesFirstAndOurOwnAddressLast) {
  EXPECT_EQ(order_candidates({docker, 0xc0a80102, 0x0a000002}, ours, 0),
            (Hosts{0x0a000002, 0xc0a80102, docker}));
}

TEST(Candidates, TheNetworkThatAnsweredBeforeComesFirst) {
  EXPECT_EQ(order_candidates({0xc0a80102, 0xc0a80202}, ours, 0xc0a80209),
            (Hosts{0xc0a80202, 0xc0a80102}));
}

}  // namespace
}  // namespace shoal::transport
