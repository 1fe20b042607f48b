#pragma once

#include <cstdint>
#include <string_view>

namespace shoal {

// The release, such as "0.1.0".
std::string_view version();

// Raised with every change to what travels between two Shoal processes. It is one object in each
// program, so that a test can make another build without compiling one.
extern const std::uint32_t protocol_number;

}  // namespace shoal
