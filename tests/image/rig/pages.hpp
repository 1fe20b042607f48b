// What the tests of memory share.
#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

namespace shoal::rig {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool has_sanitizer = true;
#else
inline constexpr bool has_sanitizer = false;
#endif

inline std::string file_text(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

inline void write_file(const std::string& path, const std::string& text) {
  std::ofstream(path) << text;
}

// Its line in maps and then its flags, or "".
inline std::string mapping_at(std::uintptr_t address) {
  std::ifstream smaps("/proc/self/smaps");
  std::string found;
  for (std::string line; std::getline(smaps, line);) {
    if (!found.empty() && line.starts_with("VmFlags")) return found += line;
    if (std::isupper(line[0])) continue;
    const std::uintptr_t end = std::stoul(line.substr(line.find('-') + 1), nullptr, 16);
    if (std::stoul(line, nullptr, 16) <= address && address < end) found = line + ' ';
  }
  return "";
}

// A mapping, counted in pages.
class Pages {
 public:
  static constexpr std::size_t size = 4096;
  static constexpr int writable = PROT_READ | PROT_WRITE;

  explicit Pages(std::size_t count, int protection = writable,
                 int flags = MAP_PRIVATE | MAP_ANONYMOUS, int file = -1, std::size_t first = 0)
      : count_(count),
        start_(static_cast<char*>(::mmap(nullptr, count * size, protection, flags | MAP_NORESERVE,
                                         file, static_cast<off_t>(first * size)))) {
    EXPECT_NE(start_, MAP_FAILED);
  }
  Pages(const Pages&) = delete;
  ~Pages() { ::munmap(start_, count_ * size); }

  char* at(std::size_t page) const { return start_ + page * size; }
  void fill(std::size_t first, std::size_t count, char value) const {
    std::memset(at(first), value, count * size);
  }
  bool hold(std::size_t first, std::size_t count, char value) const {
    return *at(first) == value && std::memcmp(at(first), at(first) + 1, count * size - 1) == 0;
  }
  void protect(std::size_t first, std::size_t count, int protection) const {
    EXPECT_EQ(::mprotect(at(first), count * size, protection), 0);
  }
  void advise(std::size_t first, std::size_t count, int advice) const {
    EXPECT_EQ(::madvise(at(first), count * size, advice), 0);
  }
  void replace(std::size_t first, std::size_t count, int protection = writable) const {
    EXPECT_EQ(
        ::mmap(at(first), count * size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
        at(first));
  }
  // Whether mapping_at() has these words.
  bool shows(std::size_t page, const std::string& words) const {
    return mapping_at(reinterpret_cast<std::uintptr_t>(at(page))).find(words) != std::string::npos;
  }

 private:
  std::size_t count_;
  char* start_;
};

}  // namespace shoal::rig
