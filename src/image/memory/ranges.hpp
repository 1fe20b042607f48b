// Ranges of addresses, and sets of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace shoal::image {

struct Range {
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  std::uint64_t bytes() const { return end - start; }
  bool empty() const { return end <= start; }
  Range within(Range other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
  bool overlaps(Range other) const { return !within(other).empty(); }
  bool operator==(const Range&) const = default;
};

// Only add() allocates.
class RangeSet {
 public:
  void add(Range range) {
    const auto first = std::ranges::lower_bound(ranges_, range.start, {}, &Range::end);
    auto last = first;
    for (; last != ranges_.end() && last->start <= range.end; ++last) {
      range = {std::min(range.start, last->start), std::max(range.end, last->end)};
    }
    ranges_.insert(ranges_.erase(first, last), range);
  }

  // Cuts `range` where the set begins and ends, and calls visit(piece, is_in_the_set) in order.
  template <class Visit>
  void split(Range range, Visit visit) const {
    auto next = std::ranges::upper_bound(ranges_, range.start, {}, &Range::end);
    for (; !range.empty() && next != ranges_.end() && next->start < range.end; ++next) {
      const Range inside = range.within(*next);
      if (range.start < inside.start) visit(Range{range.start, inside.start}, false);
      visit(inside, true);
      range.start = inside.end;
    }
    if (!range.empty()) visit(range, false);
  }

 private:
  std::vector<Range> ranges_;  // in order, and apart
};

}  // namespace shoal::image
