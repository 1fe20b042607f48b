// When a host counts as silent. A daemon sends a beat each period. The coordinator listens for the
// beats, and the daemon for the acknowledgements of the coordinator's kernel, which also come while
// mpiexec is suspended.
//
// Each side counts periods in which it ran itself, not time. So one that was suspended, or starved,
// blames nobody.
#pragma once

#include <chrono>

namespace shoal::runtime {

class Silence {
 public:
  static std::chrono::milliseconds period_for(std::chrono::seconds host_timeout) {
    return std::chrono::milliseconds(host_timeout) / 10;
  }
  // The period that a silence begins in does not count, so it is known within the timeout. A daemon
  // that is cut off gives up first: its ranks are gone before others take their place.
  static Silence at_coordinator() { return Silence(9); }
  static Silence at_daemon() { return Silence(7); }

  void hear() { periods_ = -1; }
  // Says whether it has lasted too long.
  bool end_period() { return ++periods_ >= periods_max_; }

 private:
  explicit Silence(int periods_max) : periods_max_(periods_max) {}

  int periods_max_;
  int periods_ = -1;
};

}  // namespace shoal::runtime
