#include "image/memory/pagemap.hpp"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include <cstring>

#include "image/memory/records.hpp"

namespace shoal::image {
namespace {

// Linux 6.7 has these, and the headers of many systems do not.

struct ScanRequest {
  std::uint64_t size = sizeof(ScanRequest);
  std::uint64_t flags = 0;
  Range range;
  std::uint64_t walk_end = 0;
  Pagemap::Run* runs = nullptr;
  std::uint64_t runs_max = 0;
  std::uint64_t pages_max = 0;
  std::uint64_t inverted = 0;
  std::uint64_t all_of = 0;
  std::uint64_t any_of = 0;
  std::uint64_t reported = 0;
};

constexpr unsigned long scan_command = _IOWR('f', 16, ScanRequest);
constexpr std::uint64_t scan_protects = 1;

constexpr std::uint64_t page_is_tracked = 1 << 0;
constexpr std::uint64_t page_is_written = 1 << 1;
constexpr std::uint64_t page_is_files = 1 << 2;
constexpr std::uint64_t page_is_present = 1 << 3;
constexpr std::uint64_t page_is_swapped = 1 << 4;

constexpr int faults_in_user_mode_only = 1;
constexpr std::uint64_t protects_unpopulated = 1 << 13;
constexpr std::uint64_t protects_asynchronously = 1 << 15;

// In an entry of /proc/PID/pagemap.
constexpr std::uint64_t entry_is_populated = 3ULL << 62;
constexpr std::uint64_t entry_is_files = 1ULL << 61;

// Holes never match. Protecting them would fill a reservation with page tables.
ScanRequest scan_for(Pagemap::Pages pages, Range range) {
  ScanRequest request{.range = range, .any_of = page_is_present | page_is_swapped};
  switch (pages) {
    case Pagemap::Pages::populated: break;
    case Pagemap::Pages::privately_changed:
      request.inverted = request.all_of = page_is_files;
      break;
    case Pagemap::Pages::populated_by_writtenness: request.reported = page_is_written; break;
    case Pagemap::Pages::written:
      request.flags = scan_protects;
      request.all_of = page_is_written;
      // A page that is written between its protection and its copy is sent twice.
      request.pages_max = 2048;
      break;
  }
  // The kernel takes a run with no category for an empty one.
  request.reported |= page_is_present | page_is_swapped;
  return request;
}

}  // namespace

bool find_holes(Range range, unsigned char* states) {
  struct sysinfo system {};
  return ::mincore(reinterpret_cast<void*>(range.start), range.bytes(), states) == 0 &&
         ::sysinfo(&system) == 0 && system.freeswap == system.totalswap;
}

bool Pagemap::Run::written() const { return (categories & page_is_written) != 0; }

bool Pagemap::open() {
  file_.reset(::open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC));
  if (!file_) return false;
  mark_as_shoals(file_.get());
  ScanRequest nothing;
  can_scan_ = ::ioctl(file_.get(), scan_command, &nothing) == 0;
  return true;
}

bool Pagemap::next(Pages pages, Range& rest, std::span<const Run>& runs) {
  if (!can_scan_) return next_by_entries(pages, rest, runs);
  ScanRequest request = scan_for(pages, rest);
  request.runs = runs_.data();
  request.runs_max = runs_.size();
  const int count = ::ioctl(file_.get(), scan_command, &request);
  if (count < 0) return false;
  runs = {runs_.data(), static_cast<std::size_t>(count)};
  // Some kernels give a walk_end that lies before runs that they have reported.
  rest.start = std::max(request.walk_end, count > 0 ? runs.back().range.end : 0);
  return true;
}

// Far quicker than reading entries, and a sanitizer reserves 20 TiB.
void Pagemap::skip_holes(Range& rest) {
  const std::uint64_t step = states_.size() * page_bytes;
  while (rest.bytes() > step && find_holes({rest.start, rest.start + step}, states_.data()) &&
         states_[0] == 0 && std::memcmp(&states_[0], &states_[1], states_.size() - 1) == 0) {
    rest.start += step;
  }
}

bool Pagemap::next_by_entries(Pages pages, Range& rest, std::span<const Run>& runs) {
  static_assert(std::tuple_size_v<decltype(entries_)> <= 2 * std::tuple_size_v<decltype(runs_)>);
  constexpr std::size_t entry_bytes = sizeof entries_[0];
  const std::size_t wanted = std::min<std::size_t>(rest.bytes() / page_bytes, entries_.size());
  const ssize_t got = ::pread(file_.get(), entries_.data(), wanted * entry_bytes,
                              static_cast<off_t>(rest.start / page_bytes * entry_bytes));
  if (got <= 0) return false;
  const std::uint64_t unwanted = pages == Pages::privately_changed ? entry_is_files : 0;
  std::size_t count = 0;
  for (const std::uint64_t entry : std::span(entries_.data(), got / entry_bytes)) {
    const Range page{rest.start, rest.start + page_bytes};
    rest.start = page.end;
    if (!(entry & entry_is_populated) || (entry & unwanted)) continue;
    if (count == 0 || runs_[count - 1].range.end != page.start) runs_[count++] = {page};
    runs_[count - 1].range.end = page.end;
  }
  runs = {runs_.data(), count};
  if (count == 0 && pages == Pages::populated) skip_holes(rest);
  return true;
}

bool Pagemap::start_tracking() {
  if (!can_scan_) return false;
  tracker_.reset(
      static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | faults_in_user_mode_only)));
  if (!tracker_) return false;
  mark_as_shoals(tracker_.get());
  uffdio_api api{UFFD_API, protects_asynchronously | protects_unpopulated, 0};
  if (::ioctl(tracker_.get(), UFFDIO_API, &api) != 0) tracker_.reset();
  return static_cast<bool>(tracker_);
}

bool Pagemap::track(Range range) {
  uffdio_register request{{range.start, range.bytes()}, UFFDIO_REGISTER_MODE_WP, 0};
  // Before Linux 6.13, pages that mremap() took out of a tracked range keep their marks.
  uffdio_writeprotect unmark{request.range, 0};
  if (::ioctl(tracker_.get(), UFFDIO_REGISTER, &request) == 0 &&
      ::ioctl(tracker_.get(), UFFDIO_WRITEPROTECT, &unmark) == 0) {
    return true;
  }
  untrack(range);
  return false;
}

void Pagemap::untrack(Range range) {
  uffdio_range request{range.start, range.bytes()};
  ::ioctl(tracker_.get(), UFFDIO_UNREGISTER, &request);
}

bool Pagemap::is_tracked(std::uint64_t address) {
  Run run;
  ScanRequest request{.range = {address, address + page_bytes},
                      .runs = &run,
                      .runs_max = 1,
                      .all_of = page_is_tracked,
                      .reported = page_is_tracked};
  return tracker_ && ::ioctl(file_.get(), scan_command, &request) == 1;
}

}  // namespace shoal::image
