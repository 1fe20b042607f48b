#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace shoal::runtime {

// The ranks in words such as "0-3,8", in rising order and once each. Of those that a job of `size`
// ranks lacks, only the first is given. Throws an Error that shows a bad piece.
std::vector<std::uint32_t> parse_rank_ranges(std::string_view words, std::uint32_t size);

}  // namespace shoal::runtime
