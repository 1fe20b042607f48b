// A daemon's side of runtime/silence.hpp. It has a thread of its own, because a daemon that starts
// a thousand ranks, or waits for a file server, is not silent.
#pragma once

#include <chrono>
#include <thread>

#include "runtime/io/connection.hpp"

namespace shoal::runtime {

class Heartbeat {
 public:
  // Breaks the connection when the coordinator's host has fallen silent. It must outlast this.
  Heartbeat(Connection& parent, std::chrono::milliseconds period);

 private:
  std::jthread thread_;
};

}  // namespace shoal::runtime
