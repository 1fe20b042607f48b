// Reading what users type, and showing it back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shoal {

std::string_view trimmed(std::string_view words);

// Of ASCII letters only, whatever the locale.
std::string lower_case(std::string_view words);

// The pieces between any of the `separators`, without the empty ones.
std::vector<std::string> split(std::string_view words, std::string_view separators);

// With ", " between them.
std::string comma_list(const std::vector<std::string>& words);

bool is_digits(std::string_view words);

// Throws an Error that shows the words and the range.
std::uint64_t parse_number(std::string_view words, std::uint64_t least, std::uint64_t most);

// 'WORDS', printable and cut to a length that suits a message.
std::string in_quotes(std::string_view words);

// Such as "0-3,8", from numbers in rising order.
std::string ranges_text(const std::vector<unsigned>& numbers);

}  // namespace shoal
