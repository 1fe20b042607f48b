#include "image/threads/proc_text.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/raw_call.hpp"

namespace shoal::image::threads {
namespace {

template <class Number>
Number take_number_in_base(std::string_view& text, int base) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  if (text.starts_with("0x")) text.remove_prefix(2);
  Number number = 0;
  text.remove_prefix(std::from_chars(text.begin(), text.end(), number, base).ptr - text.begin());
  return number;
}

}  // namespace

std::string_view ProcReader::read(const char* path) {
  const long file = machine::raw_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::size_t size = 0;
  for (;;) {
    if (size == text_.size()) text_.resize(2 * size + 4096);
    const long got = machine::raw_call(SYS_read, file, text_.data() + size, text_.size() - size);
    if (got <= 0) break;
    size += got;
  }
  machine::raw_call(SYS_close, file);
  return {text_.data(), size};
}

std::string_view ProcReader::read_of_thread(int id, const char* file) {
  std::array<char, 64> path{};
  fmt::format_to_n(path.data(), path.size() - 1, "/proc/self/task/{}/{}", id, file);
  return read(path.data());
}

bool skip_past(std::string_view& text, std::string_view label) {
  const std::size_t at = text.find(label);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + label.size());
  return at != std::string_view::npos;
}

std::int64_t take_decimal(std::string_view& text) {
  return take_number_in_base<std::int64_t>(text, 10);
}

std::uint64_t take_hexadecimal(std::string_view& text) {
  return take_number_in_base<std::uint64_t>(text, 16);
}

std::string_view stat_field(std::string_view stat, int field) {
  stat.remove_prefix(stat.rfind(')') + 1);  // the name before it may hold anything
  for (int at = 2; at < field; ++at) skip_past(stat, " ");
  return stat;
}

}  // namespace shoal::image::threads
