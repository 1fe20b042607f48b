// Reading small files of /proc while threads are parked. errno is left alone.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <string>
#include <string_view>

namespace shoal::image::threads {

class ProcReader {
 public:
  explicit ProcReader(std::pmr::memory_resource* memory) : text_(memory) {}

  // The text holds until the next call. It is empty if the file cannot be read.
  std::string_view read(const char* path);
  std::string_view read_of_thread(int id, const char* file);

 private:
  std::pmr::string text_;
};

// Drops the start of `text`, up to and including `label`; all of it if there is none.
bool skip_past(std::string_view& text, std::string_view label);
// Takes the number that follows any blanks, or gives 0.
std::int64_t take_decimal(std::string_view& text);
std::uint64_t take_hexadecimal(std::string_view& text);

// From a field of a `stat` file on. They count from 1, as in proc(5); the first is number 3.
std::string_view stat_field(std::string_view stat, int field);

}  // namespace shoal::image::threads
