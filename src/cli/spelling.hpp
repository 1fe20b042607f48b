#pragma once

#include <cstddef>
#include <string_view>

namespace shoal::cli {

// How many letters must be added, dropped, changed or swapped to turn one word into the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

}  // namespace shoal::cli
