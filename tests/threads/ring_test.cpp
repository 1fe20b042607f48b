#include "transport/shm/ring.hpp"

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "base/mapping.hpp"

namespace shoal::transport::shm {
namespace {

std::byte byte_at(std::uint64_t position) { return std::byte(position * 131 + position / 251); }

struct Checker {
  bool consume(Bytes piece) {
    for (const std::byte byte : piece) wrong += byte != byte_at(position++);
    return true;
  }
  std::uint64_t position = 0;
  std::uint64_t wrong = 0;
};

void write_pieces(RingWriter writer, std::uint64_t total) {
  std::mt19937 random(1);
  for (std::uint64_t position = 0; position < total;) {
    const std::size_t most = random() % 2 ? inline_bytes_max + 2 : writer.piece_bytes_max();
    const std::size_t bytes = random() % (most + 1);
    const bool has_head = bytes == 0 || random() % 2;
    std::byte* place = nullptr;
    while (!(place = writer.claim(bytes))) std::this_thread::yield();
    std::byte head[head_bytes];
    for (std::size_t i = 0; has_head && i < head_bytes; ++i) head[i] = byte_at(position++);
    for (std::size_t i = 0; i < bytes; ++i) place[i] = byte_at(position++);
    writer.publish(has_head ? head : nullptr, bytes);
  }
}

class RingTest : public testing::TestWithParam<RingShape> {};

TEST_P(RingTest, CarriesEveryByteInOrderBetweenThreads) {
  constexpr std::uint64_t total = 2 << 20;
  const Mapping memory = Mapping::anonymous(GetParam().total_bytes());
  const std::jthread writer(write_pieces, RingWriter(memory.data(), GetParam()), total);
  RingReader reader(memory.data(), GetParam());
  Checker checker;
  while (checker.position < total) {
    if (reader.has_input()) {
      reader.deliver(checker);
    } else {
      std::this_thread::yield();
    }
  }
  EXPECT_EQ(checker.wrong, 0U);
  EXPECT_FALSE(reader.has_input());
}

INSTANTIATE_TEST_SUITE_P(Shapes, RingTest,
                         testing::Values(RingShape{4, 4096}, RingShape{64, 1024},
                                         RingShape{256, 256 << 10}));

TEST(Ring, RefusesAWriteWhenFullAndTakesItAfterARead) {
  const RingShape shape{4, 1024};
  const Mapping memory = Mapping::anonymous(shape.total_bytes());
  RingWriter writer(memory.data(), shape);
  RingReader reader(memory.data(), shape);
  for (std::uint32_t i = 0; i < shape.slots; ++i) {
    ASSERT_NE(writer.claim(8), nullptr);
    writer.publish(nullptr, 8);
  }
  EXPECT_EQ(writer.claim(0), nullptr);
  Checker checker;
  reader.deliver(checker);
  EXPECT_NE(writer.claim(8), nullptr);
}

}  // namespace
}  // namespace shoal::transport::shm
