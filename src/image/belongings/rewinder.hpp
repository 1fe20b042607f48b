// Takes back what was done to a file after a checkpoint, and keeps that beside the file.
//
// Ranks on any hosts may do this to one file at the same time, with or without locks: they write
// the same bytes to the same places, and nothing is taken back before it is safely on disk.
#pragma once

#include <sys/stat.h>

#include <span>

#include "base/fd.hpp"
#include "image/belongings/proc.hpp"
#include "image/parked.hpp"
#include "image/reporter.hpp"

namespace shoal::image {

// A file's contents at the checkpoint, which lie in a part of another file.
struct SavedContents {
  int store = -1;
  off_t start = 0;
  off_t length = 0;
  bool differ = false;          // from the file's present ones, leaving aside a tail
  std::string_view later_copy;  // where the present ones are kept, if they differ and there are any
};

class Rewinder {
 public:
  Rewinder(int tether, Obstacles& obstacles);

  bool cut_tail(const char* path, off_t length);

  // While no rank changes any file: fills in the rest of `saved`, with memory from `arena`.
  bool compare_and_keep(const char* path, SavedContents& saved, Arena& arena);
  bool put_back(const char* path, const SavedContents& saved);

  void remark(const PathText& for_the_user) const { reporter_.remark(for_the_user.view()); }

 private:
  off_t keep(int file, off_t from, const struct stat& status, const PathText& name, const Fd& copy);
  template <class OnDifference>
  bool compare(int file, const SavedContents& saved, OnDifference on_difference);

  Arena scratch_;
  std::span<char> buffer_;
  std::span<char> other_buffer_;
  Reporter reporter_;
  Obstacles& obstacles_;
};

// Past the cache of a network file system. `path` is relative to `at`, which it means if empty.
bool find_true_length(int at, const char* path, std::uint64_t& length);

}  // namespace shoal::image
