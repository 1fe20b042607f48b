#include "transport/shm/ring.hpp"

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "base/mapping.hpp"

namespace shoal::transport::shm {
namespace {

std::byte byte_at(std::uint64_t position) { return std::byte(position * 131 + position / 251); }

// One side of a pair. It writes a known stream in pieces of random sizes, and checks what it reads.
class End {
 public:
  End(const Mapping& memory, RingShape shape, Side side, unsigned seed = 1)
      : layout_(memory.data(), shape, side), random_(seed) {}

  // Returns where the body went, or null if there was no room.
  const std::byte* write(std::size_t bytes) {
    std::byte* const place = out_.claim(bytes);
    if (!place) return nullptr;
    const bool has_head = bytes == 0 || random_() % 2;
    std::byte head[head_bytes];
    for (std::size_t i = 0; has_head && i < head_bytes; ++i) head[i] = byte_at(written++);
    for (std::size_t i = 0; i < bytes; ++i) place[i] = byte_at(written++);
    out_.publish(has_head ? head : nullptr, bytes, random_() % 2);
    return place;
  }
  bool write_any() {
    const std::size_t most = random_() % 2 ? inline_bytes_max + 2 : out_.piece_bytes_max();
    return write(random_() % 8 == 0 ? out_.piece_bytes_max() : random_() % (most + 1));
  }

  bool read_one() {
    if (!in_.has_input()) return false;
    const Piece piece = in_.peek();
    if (piece.head) check({piece.head, head_bytes});
    check(piece.body);
    in_.pass(piece);
    return true;
  }
  void read_all() {
    while (read_one()) {
    }
  }

  void trade(std::uint64_t bytes_out, std::uint64_t bytes_in, const std::atomic<bool>& other_done,
             std::atomic<bool>& done) {
    while (written < bytes_out || read < bytes_in || !other_done) {
      const bool wrote = written < bytes_out && write_any();
      done = written >= bytes_out;
      if (!read_one() && !wrote) std::this_thread::yield();
    }
    done = true;
    read_all();
  }

  std::uint64_t written = 0;
  std::uint64_t read = 0;
  std::uint64_t wrong = 0;

 private:
  void check(Bytes piece) {
    for (const std::byte byte : piece) wrong += byte != byte_at(read++);
  }

  Layout layout_;
  Cells cells_{layout_};
  RingWriter out_{layout_, cells_};
  RingReader in_{layout_, cells_};
  std::mt19937 random_;
};

class RingTest : public testing::TestWithParam<RingShape> {
 protected:
  void trade_between_threads(std::uint64_t forth, std::uint64_t back) {
    std::atomic<bool> a_done = false;
    std::atomic<bool> b_done = false;
    {
      const std::jthread other([&] { b.trade(back, forth, a_done, b_done); });
      a.trade(forth, back, b_done, a_done);
    }
    EXPECT_EQ(a.wrong + b.wrong, 0U);
    EXPECT_EQ(a.read, b.written);
    EXPECT_EQ(b.read, a.written);
  }

  const RingShape shape = GetParam();
  const Mapping memory = Mapping::anonymous(2 * shape.total_bytes());
  End a{memory, shape, Side::dialler, 1};
  End b{memory, shape, Side::acceptor, 2};
};

TEST_P(RingTest, CarriesEveryByteInOrderOneWay) { trade_between_threads(2 << 20, 0); }

TEST_P(RingTest, CarriesEveryByteInOrderBothWays) { trade_between_threads(2 << 20, 2 << 20); }

TEST_P(RingTest, AnAnswerGoesInTheCellThatWasRead) {
  const std::byte* const question = a.write(shape.cell_bytes);
  ASSERT_NE(question, nullptr);
  b.read_all();
  EXPECT_EQ(b.write(shape.cell_bytes), question);
}

TEST_P(RingTest, EachSideHasRoomOnceAllIsRead) {
  std::mt19937 random(3);
  for (int round = 0; round < 300; ++round) {
    for (int step = 0; step < 4; ++step) {
      End& end = random() % 2 ? a : b;
      const bool writes = random() % 2;
      for (auto count = random() % (4 * shape.cells); count > 0; --count)
        writes ? end.write_any() : end.read_one();
    }
    a.read_all();
    b.read_all();
    End& end = random() % 2 ? a : b;
    // The other side may have its most, and each direction a cell that is begun.
    const std::uint32_t least = 2 * shape.cells - shape.cells_kept_max() - 2;
    for (std::uint32_t cell = 0; cell < least; ++cell)
      ASSERT_TRUE(end.write(shape.cell_bytes)) << "round " << round << ", cell " << cell;
  }
  EXPECT_EQ(a.wrong + b.wrong, 0U);
}

TEST_P(RingTest, CarriesBytesFromAProcessToItself) {
  End alone(memory, shape, Side::alone);
  while (alone.written < 1 << 20) {
    ASSERT_TRUE(alone.write(shape.cell_bytes));
    while (alone.write_any()) {
    }
    alone.read_all();
  }
  EXPECT_EQ(alone.read, alone.written);
  EXPECT_EQ(alone.wrong, 0U);
}

INSTANTIATE_TEST_SUITE_P(Shapes, RingTest,
                         testing::Values(RingShape{4, 4, 1024}, RingShape{64, 4, 256},
                                         RingShape{256, RingShape::cells_max, 4096}));

}  // namespace
}  // namespace shoal::transport::shm
