#pragma once

#include <cstdint>
#include <string_view>

namespace shoal {

// The release, such as "0.1.0".
std::string_view version();

// Raised with every change to what travels between two Shoal processes.
inline constexpr std::uint32_t protocol_number = 1;

}  // namespace shoal
