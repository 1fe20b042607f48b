#include "image/belongings/proc.hpp"

#include <dirent.h>

#include <algorithm>
#include <charconv>

#include "base/fd.hpp"

namespace shoal::image {

void PathText::assign(fmt::string_view pattern, fmt::format_args arguments) {
  *fmt::vformat_to_n(text_.data(), text_.size() - 1, pattern, arguments).out = '\0';
}

PathText link_to_descriptor(int number) { return PathText("/proc/thread-self/fd/{}", number); }

bool read_descriptor_info(int number, std::pmr::string& text) {
  return read_whole_file(PathText("/proc/thread-self/fdinfo/{}", number).c_str(), text);
}

bool read_whole_file(const char* path, std::pmr::string& text) {
  text.clear();
  const Fd file(::open(path, O_RDONLY | O_CLOEXEC));
  if (!file) return false;
  for (std::array<char, 4096> piece;;) {
    const ssize_t got = ::read(file.get(), piece.data(), piece.size());
    if (got <= 0) return got == 0;
    text.append(piece.data(), got);
  }
}

bool read_link_target(const char* path, std::pmr::string& target) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t length = ::readlink(path, buffer.data(), buffer.size());
  if (length >= 0) target.assign(buffer.data(), length);
  return length >= 0;
}

bool list_numbered_entries(const char* folder, std::pmr::vector<int>& numbers) {
  const Fd listing(::open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!listing) return false;
  for (alignas(dirent64) std::array<char, 8192> entries;;) {
    const ssize_t got = ::getdents64(listing.get(), entries.data(), entries.size());
    if (got <= 0) return got == 0;
    for (ssize_t at = 0; at < got;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      at += entry->d_reclen;
      const char* const name = entry->d_name;
      if (name[0] != '.') numbers.push_back(static_cast<int>(leading_number(name)));
    }
  }
}

std::string_view copy_text(std::string_view text, std::pmr::memory_resource& memory) {
  char* const copy = static_cast<char*>(memory.allocate(text.size() + 1, 1));
  return {copy, text.copy(copy, text.size())};
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view take_word(std::string_view& text) {
  constexpr std::string_view blanks = " \t\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(blanks));
  text.remove_prefix(word.size());
  return word;
}

std::uint64_t leading_number(std::string_view digits, int base) {
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  return number;
}

std::uint64_t labelled_number(std::string_view text, std::string_view label, int base) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return 0;
  text.remove_prefix(at + label.size());
  return leading_number(take_word(text), base);
}

std::string_view folder_part(std::string_view path) { return path.substr(0, path.rfind('/')); }

std::string_view name_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace shoal::image
