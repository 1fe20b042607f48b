// A folder of files for one test.
#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "base/fd.hpp"
#include "hop.hpp"
#include "pages.hpp"

#define ASSERT_MOVES(...)                                            \
  do {                                                               \
    const shoal::rig::Outcome hopped = shoal::rig::hop(__VA_ARGS__); \
    ASSERT_TRUE(hopped.moved) << hopped.failures;                    \
  } while (false)

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, std::string(part), text)

namespace shoal::rig {

// The test works in the folder.
class InScratchFolder : public testing::Test {
 protected:
  InScratchFolder() {
    std::string pattern = scratch_folder() + "/XXXXXX";
    folder_ = std::filesystem::canonical(::mkdtemp(pattern.data()));
    std::filesystem::current_path(folder_);
  }
  ~InScratchFolder() override {
    std::filesystem::current_path(before_);
    std::filesystem::remove_all(folder_);
  }

  std::string path(const std::string& name) const { return folder_ / name; }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  std::filesystem::path folder_;
};

inline Fd open_file(const std::string& path, int flags) {
  return Fd(::open(path.c_str(), flags, 0644));
}

inline void put(const Fd& file, const std::string& bytes) {
  ASSERT_EQ(::write(file.get(), bytes.data(), bytes.size()), std::ssize(bytes));
}

// What one read gives.
inline std::string take(const Fd& file, std::size_t bytes_max = 1 << 20) {
  std::string bytes(bytes_max, '\0');
  const ssize_t got = ::read(file.get(), bytes.data(), bytes.size());
  return got < 0 ? "(failed)" : bytes.substr(0, got);
}

inline std::string descriptor_text(const Fd& descriptor) {
  return "(descriptor " + std::to_string(descriptor.get()) + ")";
}

}  // namespace shoal::rig
