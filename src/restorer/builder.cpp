#include "restorer/builder.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "restorer/link.hpp"
#include "restorer/machine.hpp"

namespace shoal::restorer {
namespace {

using image::Order;
using image::page_bytes;
using image::Record;

void check_range(const Record& record) {
  const std::uint64_t end = record.start + record.bytes;
  require_well_formed((record.start | record.bytes) % page_bytes == 0 && end > record.start &&
                      (end <= image::restorer_start || record.start >= image::restorer_end));
}

// Whether the process had room set aside is not known, and it may have reserved terabytes.
void map(const Record& record, int flags, long file, const char* name) {
  must(system_call(SYS_mmap, record.start, record.bytes, record.protection,
                   flags | MAP_FIXED | MAP_NORESERVE, file, record.value),
       "cannot map ", name);
}

void map_file(const Record& record, const char* path) {
  const int mode = record.sharing == image::shared_to_write ? O_RDWR : O_RDONLY;
  const long file = must(system_call(SYS_openat, AT_FDCWD, path, mode), "cannot open ", path);
  map(record, record.sharing == image::copied_on_write ? MAP_PRIVATE : MAP_SHARED, file, path);
  system_call(SYS_close, file);
}

void map_path(const Record& record) {
  char path[PATH_MAX];
  require_well_formed(record.file < sizeof path);
  read_image(path, record.file);
  path[record.file] = '\0';
  map_file(record, path);
}

void clear(std::uint64_t start, std::uint64_t bytes) {
  must(system_call(SYS_madvise, start, bytes, MADV_DONTNEED), "cannot clear its memory");
}

void fill(const Record& record) {
  const std::uint64_t pages = record.bytes / page_bytes;
  require_well_formed(pages <= Record::fill_pages_max);
  const auto follows = [&](std::uint64_t page) { return (record.value >> page & 1) != 0; };
  for (std::uint64_t first = 0, end = 0; first < pages; first = end) {
    while (end < pages && follows(end) == follows(first)) ++end;
    const std::uint64_t start = record.start + first * page_bytes;
    const std::uint64_t bytes = (end - first) * page_bytes;
    if (follows(first)) {
      // Only quicker than a fault for each page; older kernels lack it.
      if (record.order == Order::fill) system_call(SYS_madvise, start, bytes, MADV_POPULATE_WRITE);
      read_image(reinterpret_cast<void*>(start), bytes);
    } else if (record.order == Order::refill) {
      clear(start, bytes);
    }
  }
}

}  // namespace

void Builder::new_memory(std::uint64_t bytes) {
  const char* const cause = "cannot make its shared memory";
  finish();
  memory_ = must(system_call(SYS_memfd_create, "moved"), cause);
  must(system_call(SYS_ftruncate, memory_, bytes), cause);
}

void Builder::finish() {
  if (memory_ >= 0) system_call(SYS_close, memory_);
}

void Builder::carry_out(const Record& record) {
  if (record.order == Order::new_memory) return new_memory(record.value);
  check_range(record);
  switch (record.order) {
    case Order::map_private: return map(record, MAP_PRIVATE | MAP_ANONYMOUS, -1, "its memory");
    case Order::map_stack:
      return map(record, MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN, -1, "its stack");
    case Order::map_held:
      require_well_formed(record.file < paths_.size());
      return map_file(record, paths_[record.file]);
    case Order::map_path: return map_path(record);
    case Order::map_memory: return map(record, MAP_SHARED, memory_, "its shared memory");
    case Order::unmap:
      must(system_call(SYS_munmap, record.start, record.bytes), "cannot unmap its memory");
      return;
    case Order::clear: return clear(record.start, record.bytes);
    case Order::fill:
    case Order::refill: return fill(record);
    case Order::protect:
      must(system_call(SYS_mprotect, record.start, record.bytes, record.protection),
           "cannot protect its memory");
      return;
    case Order::advise:
      // This kernel need not know the advice.
      system_call(SYS_madvise, record.start, record.bytes, record.value);
      return;
    default: require_well_formed(false);
  }
}

}  // namespace shoal::restorer
