#include "rank/control_loop.hpp"

#include <algorithm>

namespace shoal::rank {

Instant ControlLoop::due() const {
  if (more_) return {};
  return std::min(minding_ ? Instant::max() : next_look_, participant_.deadline());
}

bool ControlLoop::wants_turn(Instant now) {
  away_ = false;
  if (!minding_ && now >= next_look_) {
    next_look_ = now + engine::Core::away_time;
    const std::uint32_t activity = core_.waiter.activity();
    away_ = std::exchange(seen_activity_, activity) == activity;
  }
  return away_ || more_ || now >= participant_.deadline();
}

void ControlLoop::take_turn() {
  participant_.advance();
  // The program may have come back while this thread waited for the gate.
  const bool still_away = away_ && core_.waiter.activity() == seen_activity_;
  more_ = core_.serve(still_away || participant_.is_detaching());
  more_ |= participant_.advance();
  minding_ = core_.is_minded();
}

}  // namespace shoal::rank
