// Compiled with FMT_HEADER_ONLY, so that a rank needs no libfmt at run time.
#include "base/text.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace shoal {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string printable(std::string_view words) {
  std::string result;
  for (const char letter : words) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7f) {
      result += text("\\x{:02x}", code);
    } else {
      result += letter;
    }
  }
  return result;
}

void warn(std::string_view message) {
  const std::string line = text("shoal: {}\n", message);
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace shoal
