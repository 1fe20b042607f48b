#include "image/belongings/events.hpp"

#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include <cerrno>
#include <cstring>

#include "image/belongings/proc.hpp"

namespace shoal::image {
namespace {

// TFD_IOC_SET_TICKS; its header clashes with the C library's.
constexpr unsigned long set_ticks_request = _IOW('T', 0, std::uint64_t);

// Before Linux 6.5, only a read tells: of two or more, a semaphore gives one. The count is put
// back.
bool counts_as_semaphore(int counter, std::uint64_t count) {
  const eventfd_t lent = count < 2 ? 2 : 0;
  eventfd_t taken = 0;
  ::eventfd_write(counter, lent);
  ::eventfd_read(counter, &taken);
  const bool semaphore = taken == 1;
  if (semaphore && lent != 0) {
    ::eventfd_read(counter, &taken);
  } else {
    ::eventfd_write(counter, taken - lent);
  }
  return semaphore;
}

bool is_armed(const itimerspec& setting) {
  return setting.it_value.tv_sec != 0 || setting.it_value.tv_nsec != 0;
}

timespec date_after(const timespec& delay) {
  constexpr long second_ns = 1'000'000'000;
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  const long ns = now.tv_nsec + delay.tv_nsec;
  return {now.tv_sec + delay.tv_sec + ns / second_ns, ns % second_ns};
}

}  // namespace

bool EventSources::record(const Descriptors& descriptors, Obstacles& obstacles) {
  using Kind = Descriptor::Kind;
  for (const Descriptor* counter : descriptors.originals(Kind::event_counter)) {
    if (!record_counter(*counter)) return cannot_save(*counter, obstacles);
  }
  for (const Descriptor* timer : descriptors.originals(Kind::timer)) {
    if (!record_timer(*timer)) return cannot_save(*timer, obstacles);
  }
  for (const Descriptor* queue : descriptors.originals(Kind::signal_queue)) {
    if (!record_signal_queue(*queue)) return cannot_save(*queue, obstacles);
  }
  sets_ = descriptors.originals(Kind::epoll_set);
  for (const Descriptor* set : sets_) {
    if (!record_set(*set, descriptors, obstacles)) return false;
  }
  return true;
}

bool EventSources::record_counter(const Descriptor& counter) {
  if (!read_descriptor_info(counter.number, info_)) return false;
  const std::uint64_t count = labelled_number(info_, "eventfd-count:", 16);
  counters_.push_back({&counter, count, counts_as_semaphore(counter.number, count)});
  return true;
}

// Asking for the time brings the ticks up to date. One that comes before they are read would count
// twice, so they are read on both sides of the question.
bool EventSources::record_timer(const Descriptor& timer) {
  constexpr int tries_max = 4;
  itimerspec setting{};
  std::uint64_t ticks = UINT64_MAX;
  for (int tries = 0; tries < tries_max; ++tries) {
    if (::timerfd_gettime(timer.number, &setting) != 0) return false;
    if (!read_descriptor_info(timer.number, info_)) return false;
    const std::uint64_t before = std::exchange(ticks, labelled_number(info_, "ticks:"));
    if (before == ticks) break;
  }
  const auto clock = static_cast<clockid_t>(labelled_number(info_, "clockid:"));
  auto flags = static_cast<int>(labelled_number(info_, "settime flags:", 8));
  // A date stays a date. Any other timer goes on with the time that it had left.
  if (clock != CLOCK_REALTIME || !is_armed(setting)) flags = 0;
  if (flags & TFD_TIMER_ABSTIME) setting.it_value = date_after(setting.it_value);
  timers_.push_back({&timer, clock, flags, setting, ticks});
  return true;
}

bool EventSources::record_signal_queue(const Descriptor& queue) {
  if (!read_descriptor_info(queue.number, info_)) return false;
  signal_queues_.push_back({&queue, labelled_number(info_, "sigmask:", 16)});
  return true;
}

bool EventSources::record_set(const Descriptor& set, const Descriptors& descriptors,
                              Obstacles& obstacles) {
  if (!read_descriptor_info(set.number, info_)) return cannot_save(set, obstacles);
  for (std::string_view lines = info_; !lines.empty();) {
    const std::string_view line = take_line(lines);
    if (!line.starts_with("tfd:")) continue;
    const auto number = static_cast<int>(labelled_number(line, "tfd:"));
    const Descriptor* const watched = descriptors.find(number);
    if (watched && watched->kind == Descriptor::Kind::shoals) continue;
    if (!watched || watched->inode != labelled_number(line, "ino:", 16)) {
      return obstacles.add(
          "has an epoll set (descriptor {}) that still watches the closed "
          "descriptor {}",
          set.number, number);
    }
    const auto events = static_cast<std::uint32_t>(labelled_number(line, "events:", 16));
    watches_.push_back({&set, number, {events, {.u64 = labelled_number(line, "data:", 16)}}});
  }
  return true;
}

bool EventSources::restore(Obstacles& obstacles) const {
  const auto install = [&](const Descriptor* descriptor, int made) {
    return Descriptors::install(*descriptor, Fd(made).get(), obstacles);
  };
  for (const Counter& counter : counters_) {
    if (!install(counter.descriptor, ::eventfd(0, counter.semaphore ? EFD_SEMAPHORE : 0))) {
      return false;
    }
    ::eventfd_write(counter.descriptor->number, counter.count);
  }
  for (const Timer& timer : timers_) {
    if (!install(timer.descriptor, ::timerfd_create(timer.clock, 0))) return false;
  }
  for (const SignalQueue& queue : signal_queues_) {
    sigset_t mask{};
    std::memcpy(&mask, &queue.mask, sizeof queue.mask);
    if (!install(queue.descriptor, ::signalfd(-1, &mask, 0))) return false;
  }
  for (const Descriptor* set : sets_) {
    if (!install(set, ::epoll_create1(0))) return false;
  }
  return true;
}

bool EventSources::restore_watches(Obstacles& obstacles) const {
  for (Watch watch : watches_) {
    // EPERM: standard input has become /dev/null, which cannot be watched.
    if (::epoll_ctl(watch.set->number, EPOLL_CTL_ADD, watch.number, &watch.event) != 0 &&
        errno != EPERM) {
      return cannot_rebuild(*watch.set, obstacles);
    }
  }
  return true;
}

void EventSources::start_timers() const {
  for (const Timer& timer : timers_) {
    const int number = timer.descriptor->number;
    ::timerfd_settime(number, timer.flags, &timer.setting, nullptr);
    if (timer.unread_ticks != 0 && ::ioctl(number, set_ticks_request, &timer.unread_ticks) != 0) {
      // A kernel that is built without that request can at least give one tick.
      const itimerspec at_once{timer.setting.it_interval, {0, 1}};
      ::timerfd_settime(number, 0, &at_once, nullptr);
    }
  }
}

}  // namespace shoal::image
