// Tells when the pages behind some addresses are taken away: by munmap, mmap, mremap, brk or
// madvise, through the C library or not. It patches nothing. The kernel reports to a userfaultfd,
// and holds the caller until a thread of ours has read the report.
#pragma once

#include <array>
#include <mutex>
#include <thread>
#include <vector>

#include "base/fd.hpp"
#include "base/mapping.hpp"

namespace shoal::transport::ofi {

struct PageRange {
  static constexpr std::uintptr_t page_bytes = 4096;

  bool contains(PageRange other) const { return start <= other.start && other.end <= end; }
  bool overlaps(PageRange other) const { return start < other.end && other.start < end; }
  std::size_t bytes() const { return end - start; }

  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
};

class UnmapWatch {
 public:
  // Throws an Error if the kernel does not allow it.
  UnmapWatch();
  UnmapWatch(const UnmapWatch&) = delete;
  ~UnmapWatch();

  // False for memory whose pages may change unseen: all that is shared or a file's.
  bool watch(PageRange range);
  // Stores what has been taken away since the last call. False if more is being taken just now.
  bool collect(std::vector<PageRange>& taken);

 private:
  struct Area {
    PageRange range;
    bool is_private = false;
  };

  bool enrol(PageRange range);
  void read_reports() noexcept;

  Fd reports_;
  Fd stop_;
  Mapping spare_page_ = Mapping::anonymous(PageRange::page_bytes);
  std::vector<Area> known_;  // saves reading /proc; nothing is unsafe if it is out of date

  // Whoever holds the mutex must not allocate or free, for that may have to wait for the thread.
  std::mutex mutex_;
  std::array<PageRange, 64> taken_;
  std::size_t taken_count_ = 0;
  std::thread thread_;
};

}  // namespace shoal::transport::ofi
