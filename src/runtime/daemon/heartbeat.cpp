#include "runtime/daemon/heartbeat.hpp"

#include <condition_variable>

#include "base/signals.hpp"
#include "runtime/silence.hpp"

namespace shoal::runtime {
namespace {

void beat_until(const std::stop_token& stop, Connection& parent, std::chrono::milliseconds period) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any rest;
  Silence silence = Silence::at_daemon();
  for (Clock::time_point last_beat = Clock::now();;) {
    if (rest.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) return;
    // The kernel's times are coarse, and the last beat may have been acknowledged at once.
    if (parent.unacknowledged_for() <= Clock::now() - last_beat + period / 2) silence.hear();
    if (silence.end_period()) return parent.break_off();
    last_beat = Clock::now();
    parent.beat();
  }
}

}  // namespace

Heartbeat::Heartbeat(Connection& parent, std::chrono::milliseconds period) {
  const AllSignalsBlocked blocked;
  thread_ = std::jthread(beat_until, std::ref(parent), period);
}

}  // namespace shoal::runtime
