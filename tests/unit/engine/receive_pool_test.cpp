#include "engine/receive_pool.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace shoal::engine {
namespace {

constexpr std::size_t payload_bytes = 16000;
constexpr std::size_t per_buffer = ReceivePool::buffer_bytes / payload_bytes;

struct Pool : ReceivePool {
  Pool(std::uint64_t buffers, std::uint64_t growth, std::uint64_t bytes_max = 1 << 30)
      : ReceivePool({.netmask = {},
                     .pool_buffers = buffers,
                     .pool_growth_buffers = growth,
                     .pool_bytes_max = bytes_max}) {}
  ~Pool() { free_all_but(0); }

  void fill(std::size_t payloads) {
    for (; payloads > 0; --payloads) {
      held.push_back(allocate(payload_bytes));
      std::fill_n(held.back().data, payload_bytes, std::byte(held.size()));
    }
  }
  void free_all_but(std::size_t kept) {
    for (; held.size() > kept; held.pop_back()) {
      const std::byte* data = held.back().data;
      EXPECT_EQ(std::count(data, data + payload_bytes, std::byte(held.size())),
                long{payload_bytes});
      free(held.back(), payload_bytes);
    }
  }
  std::size_t on_heap() const { return std::ranges::count(held, false, &Payload::pooled); }

  std::vector<Payload> held;
};

TEST(ReceivePool, LendsAQuarterAndLeavesThatAlone) {
  Pool pool(4, 0);
  const transport::Room lent = pool.lend();
  ASSERT_EQ(lent.size(), ReceivePool::buffer_bytes);
  EXPECT_TRUE(pool.lend().empty());
  std::ranges::fill(lent, std::byte{0xff});
  pool.fill(4 * per_buffer);
  EXPECT_EQ(pool.on_heap(), per_buffer);
  pool.free_all_but(0);
  pool.shrink();
  EXPECT_EQ(std::ranges::count(lent, std::byte{0xff}), std::ssize(lent));
  pool.take_back(lent);
  EXPECT_EQ(pool.free_buffers(), 4U);
}

TEST(ReceivePool, AFixedPoolOverflowsToTheHeap) {
  Pool pool(128, 0);
  pool.fill(200 * per_buffer);
  EXPECT_EQ(pool.buffers(), 128U);
  EXPECT_EQ(pool.on_heap(), 72 * per_buffer);
}

TEST(ReceivePool, GrowsByItsSetting) {
  Pool pool(4, 3);
  pool.fill(4 * per_buffer);
  EXPECT_EQ(pool.buffers(), 4U);
  pool.fill(1);
  EXPECT_EQ(pool.buffers(), 7U);
  pool.fill(3 * per_buffer);
  EXPECT_EQ(pool.buffers(), 10U);
  EXPECT_EQ(pool.on_heap(), 0U);
}

TEST(ReceivePool, DoesNotGrowPastTheMaximum) {
  Pool pool(2, 2, 5 * ReceivePool::buffer_bytes);
  pool.fill(10 * per_buffer);
  EXPECT_EQ(pool.buffers(), 4U);
}

TEST(ReceivePool, ShrinksAroundWhatIsStillHeld) {
  Pool pool(2, 2);
  pool.fill(10 * per_buffer);
  pool.free_all_but(3 * per_buffer);
  pool.shrink();
  EXPECT_EQ(pool.buffers(), 4U);
  pool.free_all_but(0);
  pool.shrink();
  EXPECT_EQ(pool.buffers(), 2U);
  EXPECT_EQ(pool.free_buffers(), 2U);
}

TEST(ReceivePool, DoesNotGrowForBuffersThatAreNearlyEmpty) {
  Pool pool(4, 4);
  std::vector<ReceivePool::Payload> lingering;
  for (int i = 0; i < 1000; ++i) {
    lingering.push_back(pool.allocate(8));
    pool.fill(per_buffer);
    pool.free_all_but(0);
  }
  EXPECT_EQ(pool.buffers(), 4U);
  for (const auto payload : lingering) pool.free(payload, 8);
}

}  // namespace
}  // namespace shoal::engine
