// The files that the program has ever opened for appending. Many programs open their log, add a
// line and close it, so that a checkpoint finds no descriptor for it. image/belongings reads this.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

namespace shoal::shim {

// Any thread adds to it, without a lock. Nothing is removed.
struct AppendedFiles {
  static constexpr std::size_t count_max = 4096;

  std::array<std::atomic<const char*>, 2 * count_max> paths{};  // a hash table; absolute
  std::atomic<std::size_t> count = 0;
  std::atomic<bool> is_incomplete = false;
  std::atomic<std::size_t> text_bytes = 0;
  std::array<char, count_max * 256> text{};
};

inline constexpr const char* appended_files_symbol = "shoal_shim_appended_files";

}  // namespace shoal::shim
