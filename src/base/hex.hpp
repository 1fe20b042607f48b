// Bytes as lower-case hexadecimal digits.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace shoal {

std::string to_hex(std::span<const unsigned char> bytes);
std::string to_hex(std::string_view bytes);
// None unless they are an even number of digits.
std::optional<std::string> from_hex(std::string_view digits);

}  // namespace shoal
