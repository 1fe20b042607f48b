// Tells when a flood is over, so that its memory can go back to the system.
#pragma once

#include <algorithm>
#include <utility>

#include "base/ids.hpp"

namespace shoal::engine {

class MemoryWatch {
 public:
  void note(Count held_bytes) { period_peak_ = std::max(period_peak_, held_bytes); }

  // Less is not worth a timer.
  bool has_something_to_watch() const { return std::max(peak_, period_peak_) >= 256 << 10; }

  // Ends a period. If all of it stayed far below an earlier peak, returns by how much; else 0.
  Count end_period(Count held_bytes) {
    const Count recent = std::exchange(period_peak_, held_bytes);
    peak_ = std::max(peak_, recent);
    return recent <= peak_ / 4 ? std::exchange(peak_, recent) - recent : 0;
  }

 private:
  Count peak_ = 0;
  Count period_peak_ = 0;
};

}  // namespace shoal::engine
