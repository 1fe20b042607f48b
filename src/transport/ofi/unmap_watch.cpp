#include "transport/ofi/unmap_watch.hpp"

#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "image/memory/regions.hpp"

namespace shoal::transport::ofi {
namespace {

constexpr int user_mode_only = 1;  // from Linux 5.11 on, where it needs no privilege
constexpr std::size_t known_areas_max = 256;

bool is_private_memory(const image::Region& region) {
  return region.backing == image::Backing::anonymous;
}

}  // namespace

UnmapWatch::UnmapWatch() : stop_(::eventfd(0, EFD_CLOEXEC)) {
  for (const int flags : {user_mode_only, 0}) {
    if (reports_) break;
    reports_.reset(static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | flags)));
  }
  uffdio_api api{
      UFFD_API, UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP, 0};
  if (!stop_ || !reports_ || ::ioctl(reports_.get(), UFFDIO_API, &api) != 0) {
    fail_with_errno("cannot use userfaultfd");
  }
  mark_as_shoals(reports_.get());
  mark_as_shoals(stop_.get());
  const AllSignalsBlocked blocked;
  thread_ = std::thread([this] { read_reports(); });
  ::pthread_setname_np(thread_.native_handle(), "shoal-unmaps");
}

// Closing is not enough. A forked child may hold a copy of the descriptor, and munmap() would then
// wait for ever. Enrolling first fails for what another userfaultfd has, which is left alone.
UnmapWatch::~UnmapWatch() {
  if (image::Regions regions; regions.read()) {
    for (const image::Region& region : regions.all()) {
      if (!is_private_memory(region) || !enrol({region.range.start, region.range.end})) continue;
      uffdio_range range{region.range.start, region.range.bytes()};
      ::ioctl(reports_.get(), UFFDIO_UNREGISTER, &range);
    }
  }
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
  reports_.reset();
}

// For write protection, which is never switched on: so there are no faults to serve.
bool UnmapWatch::enrol(PageRange range) {
  uffdio_register request{{range.start, range.bytes()}, UFFDIO_REGISTER_MODE_WP, 0};
  return ::ioctl(reports_.get(), UFFDIO_REGISTER, &request) == 0;
}

// Whole mappings are enrolled. A part would split one, and the program's mremap() of it would fail.
bool UnmapWatch::watch(PageRange range) {
  const auto known =
      std::ranges::find_if(known_, [&](const Area& area) { return area.range.contains(range); });
  if (known != known_.end()) return known->is_private && enrol(range);

  image::Regions regions;
  if (!regions.read()) return false;
  Area area{range, true};
  for (const image::Region& region : regions.all()) {
    if (!range.overlaps({region.range.start, region.range.end})) continue;
    area.range = {std::min(area.range.start, region.range.start),
                  std::max(area.range.end, region.range.end)};
    area.is_private &= is_private_memory(region);
  }
  area.is_private = area.is_private && enrol(area.range);
  if (known_.size() == known_areas_max) known_.clear();
  known_.push_back(area);
  return area.is_private;
}

// An address is free for reuse a moment before its report is queued. But from before that until the
// report has been read, the kernel answers this request with EAGAIN.
bool UnmapWatch::collect(std::vector<PageRange>& taken) {
  uffdio_writeprotect nothing{
      {reinterpret_cast<std::uintptr_t>(spare_page_.data()), spare_page_.size()}, 0};
  const bool settled =
      ::ioctl(reports_.get(), UFFDIO_WRITEPROTECT, &nothing) == 0 || errno != EAGAIN;
  taken.reserve(taken_.size());
  {
    const std::lock_guard lock(mutex_);
    taken.assign(taken_.begin(), taken_.begin() + std::exchange(taken_count_, 0));
  }
  for (const PageRange range : taken) {
    std::erase_if(known_, [&](const Area& area) { return area.range.overlaps(range); });
  }
  return settled;
}

// A report is read and noted under the mutex, since reading it lets the caller go on.
void UnmapWatch::read_reports() noexcept {
  std::array<pollfd, 2> sources{{{reports_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
  while (sources[1].revents == 0) {
    ::poll(sources.data(), sources.size(), -1);
    const std::lock_guard lock(mutex_);
    for (uffd_msg report{}; ::read(reports_.get(), &report, sizeof report) == sizeof report;) {
      PageRange range{report.arg.remove.start, report.arg.remove.end};
      if (report.event == UFFD_EVENT_REMAP) {
        range = {report.arg.remap.from, report.arg.remap.from + report.arg.remap.len};
      }
      if (taken_count_ == taken_.size()) {
        taken_count_ = 0;
        range = {0, UINTPTR_MAX};
      }
      taken_[taken_count_++] = range;
    }
  }
}

}  // namespace shoal::transport::ofi
