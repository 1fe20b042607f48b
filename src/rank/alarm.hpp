#pragma once

#include "base/clock.hpp"
#include "base/fd.hpp"

namespace shoal::rank {

// A timer that one thread can set while another polls its descriptor.
class Alarm {
 public:
  Alarm();

  int descriptor() const { return timer_.get(); }
  void set(Instant when);
  void silence();

 private:
  Fd timer_;
};

timespec to_timespec(Duration duration);

}  // namespace shoal::rank
