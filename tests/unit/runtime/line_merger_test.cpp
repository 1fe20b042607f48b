#include "runtime/coordinator/line_merger.hpp"

#include <gtest/gtest.h>

#include <random>

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;
using Label = OutputSpec::Label;

constexpr std::uint32_t window_bytes = 32 << 10;

struct Merging {
  explicit Merging(Label label = Label::none) : merger(label, window_bytes) {}
  void add(std::uint32_t rank, const std::string& bytes) {
    merger.add({rank, control::Stream::output, bytes}, now);
  }
  std::string after(std::chrono::milliseconds delay) { return merger.take(now += delay).bytes; }

  LineMerger merger;
  LineMerger::Time now;
};

TEST(LineMerger, WholeLinesOvertakeAnUnfinishedOne) {
  Merging merging;
  merging.add(0, "one\ntw");
  merging.add(1, "other\n");
  merging.add(0, "o\n");
  EXPECT_EQ(merging.after(0ms), "one\nother\ntwo\n");
  EXPECT_FALSE(merging.merger.deadline());
}

TEST(LineMerger, APromptComesSoonAndKeepsTheFloor) {
  Merging merging;
  merging.add(0, "name? ");
  EXPECT_EQ(merging.after(0ms), "");
  EXPECT_EQ(merging.merger.deadline(), merging.now + 50ms);
  EXPECT_EQ(merging.after(50ms), "name? ");
  merging.add(1, "other\n");
  EXPECT_EQ(merging.after(500ms), "");
  merging.add(0, "done\n");
  EXPECT_EQ(merging.after(0ms), "done\nother\n");
}

TEST(LineMerger, ALineOfDotsHoldsOthersUpOnlyOnce) {
  Merging merging(Label::rank);
  merging.add(0, ".");
  EXPECT_EQ(merging.after(50ms), "[0] .");
  merging.add(1, "a\nb\n");
  merging.add(0, ".");
  EXPECT_EQ(merging.after(600ms), ".");
  EXPECT_EQ(merging.merger.deadline(), merging.now + 400ms);
  EXPECT_EQ(merging.after(400ms), "\n[1] a\n[1] b\n");
  merging.add(0, ".");
  merging.add(1, "c\n");
  EXPECT_EQ(merging.after(0ms), "[0] .\n[1] c\n");
}

TEST(LineMerger, ALineCutByAFullBufferWaitsForItsEnd) {
  Merging merging;
  const std::string line = std::string(4092, 'x') + '\n';
  merging.add(0, line + "cut");
  merging.add(1, "other\n");
  EXPECT_EQ(merging.after(60s), line + "other\n");
  merging.add(0, " off\n");
  EXPECT_EQ(merging.after(0ms), "cut off\n");
}

TEST(LineMerger, AddsNothingToRanksButStartsAMessageOnANewLine) {
  Merging merging;
  for (const std::uint32_t rank : {0, 1}) {
    merging.add(rank, "x");
    merging.add(rank, "");
  }
  merging.merger.add_message("bad");
  EXPECT_EQ(merging.after(0ms), "xx\nbad\n");
}

// Writers that obey the window, as daemons do, with pieces and lines of any length.
TEST(LineMerger, NeverMixesLinesAndNeverStarvesAWriter) {
  constexpr std::uint32_t ranks = 4;
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto any_size = [&] { return 1 + random() % (std::size_t{2} << random() % 17); };
    std::vector<std::string> written(ranks), read(ranks);
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      for (int line = 0; line < 40; ++line) {
        written[rank] += std::string(any_size(), static_cast<char>('0' + rank)) + '\n';
      }
    }
    Merging merging;
    std::vector<std::size_t> sent(ranks);
    std::vector<std::int64_t> window(ranks, window_bytes);
    std::string merged;
    for (bool moved = true; moved;) {
      moved = false;
      for (std::uint32_t rank = 0; rank < ranks; ++rank) {
        if (window[rank] < 4096 || sent[rank] == written[rank].size()) continue;
        const std::string piece =
            written[rank].substr(sent[rank], std::min<std::size_t>(any_size(), window[rank]));
        sent[rank] += piece.size();
        window[rank] -= std::ssize(piece) + control::output_overhead_bytes;
        merging.add(rank, piece);
        moved = true;
      }
      const LineMerger::Batch batch = merging.merger.take(merging.now);
      for (const auto& receipt : batch.receipts) window[receipt.index] += receipt.window_bytes;
      merged += batch.bytes;
      moved |= !batch.bytes.empty();
    }
    for (std::size_t start = 0, end = 0; start < merged.size(); start = end) {
      end = merged.find('\n', start) + 1;
      ASSERT_GT(end, start);
      read.at(merged[start] - '0').append(merged, start, end - start);
    }
    EXPECT_TRUE(read == written);
  }
}

}  // namespace
}  // namespace shoal::runtime
