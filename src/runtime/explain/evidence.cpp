#include "runtime/explain/evidence.hpp"

namespace shoal::runtime {

// No channel has had more read from it than written, so equal sums mean that each is empty.
bool Evidence::frames_are_under_way() const {
  std::uint64_t unread = 0;
  for (const auto& [index, rank] : ranks) {
    if (rank.after) unread += rank.after->frames_written - rank.after->frames_read;
  }
  return unread != 0;
}

bool Evidence::proves_deadlock() const {
  bool some_rank_is_left = false;
  for (const auto& [index, rank] : ranks) {
    if (!rank.has_ended() && !rank.is_still()) return false;
    some_rank_is_left |= !rank.has_ended();
  }
  return some_rank_is_left && disturbance.empty() && !frames_are_under_way();
}

}  // namespace shoal::runtime
