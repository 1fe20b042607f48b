// Formatting and messages for the user. fmt's formatter is compiled once, in text.cpp.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace shoal {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string text(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

// `words` with control characters escaped, so that a user's text stays text on a terminal.
std::string printable(std::string_view words);

// Writes "shoal: MESSAGE" to standard error in one piece, without touching the program's stdio.
void warn(std::string_view message);

}  // namespace shoal
