#include "rank/alarm.hpp"

#include <sys/timerfd.h>

#include <algorithm>

#include "base/error.hpp"

namespace shoal::rank {

timespec to_timespec(Duration duration) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  return {seconds.count(), std::chrono::nanoseconds(duration - seconds).count()};
}

Alarm::Alarm() : timer_(::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC)) {
  if (!timer_) fail_with_errno("cannot make a timer");
}

// A time of zero would stop the timer.
void Alarm::set(Instant when) {
  const itimerspec setting{{}, to_timespec(std::max(when - Clock::now(), Duration(1)))};
  ::timerfd_settime(timer_.get(), 0, &setting, nullptr);
}

void Alarm::silence() {
  std::uint64_t rings = 0;
  [[maybe_unused]] const auto got = ::read(timer_.get(), &rings, sizeof rings);
}

}  // namespace shoal::rank
