#include "engine/gate.hpp"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

namespace shoal::engine {
namespace {

// Two plain words that differ only while somebody is changing them.
struct Guarded {
  void change() {
    torn += first != second;
    first = first + 1;
    for (int i = 0; i < 20; ++i) std::atomic_signal_fence(std::memory_order_seq_cst);
    second = second + 1;
  }
  volatile std::uint64_t first = 0;
  volatile std::uint64_t second = 0;
  std::uint64_t torn = 0;
};

void contend(Gate& gate, int program_threads) {
  constexpr std::uint64_t takeovers = 3000;
  Guarded guarded;
  std::atomic<bool> done = false;
  std::atomic<std::uint64_t> entries = 0;
  {
    std::vector<std::jthread> threads(program_threads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        std::uint64_t count = 0;
        for (; !done.load(std::memory_order_relaxed); ++count) {
          const Entered inside(gate);
          guarded.change();
        }
        entries += count;
      });
    }
    for (std::uint64_t i = 0; i < takeovers; ++i) {
      gate.take_over();
      guarded.change();
      gate.hand_back();
      if (i % 8 == 0) std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    done = true;
  }
  EXPECT_EQ(guarded.torn, 0U);
  EXPECT_GT(entries, 0U);
  EXPECT_EQ(std::uint64_t{guarded.first}, entries + takeovers);
}

TEST(Gate, ExcludesTheControlThreadFromASingleThread) {
  Gate gate;
  gate.enter();
  gate.set_single_threaded(true);
  gate.leave();
  contend(gate, 1);
}

TEST(Gate, ExcludesManyThreadsOnceThePromiseIsTakenBack) {
  Gate gate;
  gate.enter();
  gate.set_single_threaded(true);
  gate.set_single_threaded(false);
  gate.leave();
  contend(gate, 3);
}

}  // namespace
}  // namespace shoal::engine
