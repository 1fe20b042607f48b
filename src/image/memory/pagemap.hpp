// Which of this process's pages hold anything, and which were written since they were last looked
// at. Nothing here allocates or throws.
#pragma once

#include <array>
#include <span>

#include "base/fd.hpp"
#include "image/memory/ranges.hpp"

namespace shoal::image {

// Gives a byte for each page of memory that no file on a disk backs, which is even for a hole.
// It fails if it cannot tell a hole from a swapped page.
bool find_holes(Range range, unsigned char* states);

class Pagemap {
 public:
  enum class Pages {
    populated,
    privately_changed,  // in a file's mapping
    // These two are for tracked ranges.
    populated_by_writtenness,
    written,  // and they count as unwritten from here on
  };

  // As PAGEMAP_SCAN gives them.
  struct Run {
    Range range;
    std::uint64_t categories = 0;

    bool written() const;
  };

  bool open();

  // Calls visit(run) in the order of addresses, for as long as that returns true. A long search
  // that finds nothing gives empty runs.
  template <class Visit>
  bool for_each(Pages pages, Range range, Visit visit) {
    while (!range.empty()) {
      std::span<const Run> runs;
      if (!next(pages, range, runs)) return false;
      if (runs.empty() && !range.empty() && !visit(Run{{range.start, range.start}})) return false;
      for (const Run& run : runs) {
        if (!visit(run)) return false;
      }
    }
    return true;
  }

  // False where the kernel cannot, or may not.
  bool start_tracking();
  // All that it holds then counts as written.
  bool track(Range range);
  void untrack(Range range);
  // Whether the mapping at `address` is. A new one is not, nor one that mremap() has moved.
  bool is_tracked(std::uint64_t address);
  // Closing it undoes all tracking, which takes long in a large process.
  int tracking_descriptor() const { return tracker_.get(); }

 private:
  bool next(Pages pages, Range& rest, std::span<const Run>& runs);
  void skip_holes(Range& rest);
  bool next_by_entries(Pages pages, Range& rest, std::span<const Run>& runs);

  Fd file_;
  Fd tracker_;
  bool can_scan_ = false;
  std::array<Run, 1024> runs_;
  std::array<std::uint64_t, 2048> entries_;
  std::array<unsigned char, 1 << 15> states_;
};

}  // namespace shoal::image
