#include "runtime/commands/rank_ranges.hpp"

#include <algorithm>
#include <climits>

#include "base/error.hpp"
#include "base/words.hpp"

namespace shoal::runtime {
namespace {

using RankRange = std::pair<std::uint32_t, std::uint32_t>;

RankRange parse_rank_range(std::string_view piece) {
  const std::size_t dash = piece.find('-');
  const std::string_view first = piece.substr(0, dash);
  const std::string_view last = dash == std::string_view::npos ? first : piece.substr(dash + 1);
  if (!is_digits(first) || !is_digits(last)) {
    fail(ErrorClass::arg, "{} is not a rank or a range of ranks, such as 3 or 0-7",
         in_quotes(piece));
  }
  const RankRange range(parse_number(first, 0, INT_MAX), parse_number(last, 0, INT_MAX));
  if (range.first > range.second) {
    fail(ErrorClass::arg, "the range of ranks {} runs backwards", in_quotes(piece));
  }
  return range;
}

}  // namespace

std::vector<std::uint32_t> parse_rank_ranges(std::string_view words, std::uint32_t size) {
  std::vector<RankRange> ranges;
  for (std::size_t start = 0; start < words.size();) {
    const std::size_t end = std::min(words.find_first_of(", \t\r\n", start), words.size());
    if (end > start) ranges.push_back(parse_rank_range(words.substr(start, end - start)));
    start = end + 1;
  }
  if (ranges.empty()) fail(ErrorClass::arg, "no rank is named");
  std::ranges::sort(ranges);
  std::vector<std::uint32_t> ranks;
  for (const auto& [first, last] : ranges) {
    for (auto rank = ranks.empty() ? first : std::max(first, ranks.back() + 1); rank <= last;
         ++rank) {
      ranks.push_back(rank);
      if (rank >= size) return ranks;
    }
  }
  return ranks;
}

}  // namespace shoal::runtime
