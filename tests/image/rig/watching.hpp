// For tests of what threads go through in a hop.
#pragma once

#include <gtest/gtest.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <functional>
#include <thread>

#include "hop.hpp"

namespace shoal::rig {

inline constexpr int a_month = 30 * 24 * 3600;

inline void must_hop(const Options& options = {}) {
  const Outcome outcome = hop(options);
  EXPECT_EQ(outcome.failures, "");
  EXPECT_EQ(outcome.moved, !options.taken_back);
}

// Taken back, to a host that has been up for longer, and back from there.
inline void hop_every_way() {
  must_hop({.taken_back = true});
  must_hop({.uptime_shift = a_month});
  must_hop();
}

// The test's own deadline ends a wait for what never comes.
inline void wait_until(const std::function<bool()>& condition) {
  while (!condition()) ::usleep(500);
}

// A thread that is asleep in `body` when the constructor returns, unless that has ended.
class Sleeper {
 public:
  explicit Sleeper(std::function<void()> body)
      : thread_([this, body = std::move(body)] {
          id_ = ::gettid();
          body();
          has_ended_ = true;
        }) {
    wait_until([&] { return has_ended_ || (id_ != 0 && is_asleep()); });
  }

  bool has_ended() const { return has_ended_; }
  pthread_t handle() { return thread_.native_handle(); }
  void join() { thread_.join(); }

 private:
  bool is_asleep() const {
    std::string stat;
    std::getline(std::ifstream("/proc/self/task/" + std::to_string(id_) + "/stat"), stat);
    return stat.find(") S ") != std::string::npos;
  }

  std::atomic<int> id_ = 0;
  std::atomic<bool> has_ended_ = false;
  std::jthread thread_;
};

}  // namespace shoal::rig
