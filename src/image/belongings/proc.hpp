// Paths, and the text files of /proc, for code that must not call malloc.
#pragma once

#include <fmt/core.h>
#include <linux/limits.h>

#include <array>
#include <cstdint>
#include <memory_resource>
#include <string>
#include <string_view>
#include <vector>

namespace shoal::image {

// Formatted text that ends in a zero, and is cut at the length of the longest path.
class PathText {
 public:
  template <class... Args>
  explicit PathText(fmt::format_string<Args...> pattern, Args&&... arguments) {
    assign(pattern, fmt::make_format_args(arguments...));
  }
  char* data() { return text_.data(); }
  const char* c_str() const { return text_.data(); }
  std::string_view view() const { return text_.data(); }

 private:
  void assign(fmt::string_view pattern, fmt::format_args arguments);

  std::array<char, PATH_MAX> text_;
};

// These go by /proc/thread-self, because /proc/self is empty once the main thread has exited.
PathText link_to_descriptor(int number);
bool read_descriptor_info(int number, std::pmr::string& text);

bool read_whole_file(const char* path, std::pmr::string& text);
bool read_link_target(const char* path, std::pmr::string& target);
bool list_numbered_entries(const char* folder, std::pmr::vector<int>& numbers);

std::string_view copy_text(std::string_view text, std::pmr::memory_resource& memory);

// Each takes its result off the front of `text`.
std::string_view take_line(std::string_view& text);
std::string_view take_word(std::string_view& text);

// Zero if `digits` does not begin with a number.
std::uint64_t leading_number(std::string_view digits, int base = 10);
// The number that follows `label`, or zero.
std::uint64_t labelled_number(std::string_view text, std::string_view label, int base = 10);

// All before the last slash, and all after it.
std::string_view folder_part(std::string_view path);
std::string_view name_part(std::string_view path);

// What the kernel adds to the path of a file that has lost its name.
inline constexpr std::string_view deleted_suffix = " (deleted)";

}  // namespace shoal::image
