// The sizes and times of the engine's protocols. All processes of a job use the same ones; the
// simulator shrinks them, so that a few small messages reach every limit.
#pragma once

#include <cstdint>

#include "base/clock.hpp"
#include "base/ids.hpp"

namespace shoal::engine {

struct Tuning {
  // A longer message always waits for its receive.
  Count eager_bytes_max = 256 << 10;
  // A long message is cut into frames, so that control frames and a detach need not wait for it.
  Count data_frame_bytes_max = 4 << 20;
  // Announcements that a sender may have unanswered, unless the receiver widens its window.
  std::uint32_t envelope_window = 1024;

  // Unmatched payloads that a receiver stores for all peers together, until the valve opens.
  Count budget_bytes = 8 << 20;
  // A peer's credit starts at the least, and doubles each time that the peer runs short. So much
  // may also be stored for a peer when others have used up the budget.
  Count credit_bytes_least = 64 << 10;
  Count credit_bytes_most = 2 << 20;
  // A peer's credit grows by no more than its even share of this.
  Count credit_growth_bytes = 16 << 20;

  // The valve adds one budget for each such time that a starved peer has had no match.
  Duration valve_period = std::chrono::seconds(1);
  // It is quicker when two ranks are each blocked in a send to the other.
  Duration valve_period_mutual = std::chrono::milliseconds(10);
  // Memory goes back to the system when it has been unused for this long.
  Duration idle_period = std::chrono::milliseconds(500);
};

}  // namespace shoal::engine
