// Timers that are set for a time on the program's clock. The kernel alone knows a timer's clock.
#include <fcntl.h>

#include <array>
#include <charconv>
#include <cstring>
#include <string_view>

#include "base/raw_call.hpp"
#include "shim/clocks.hpp"
#include "shim/next.hpp"

namespace shoal::shim {
namespace {

// Calls `visit(label, rest)` for the lines "LABEL: REST" of a file, until it returns true.
template <class Visit>
void scan_lines(const char* path, Visit visit) {
  const long file = machine::raw_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  std::array<char, 256> text;
  std::size_t size = 0;
  for (bool found = false; !found;) {
    char* const end = static_cast<char*>(std::memchr(text.data(), '\n', size));
    if (!end) {
      const long got = machine::raw_call(SYS_read, file, text.data() + size, text.size() - size);
      if (got <= 0) break;
      size += got;
      continue;
    }
    *end = '\0';
    const std::size_t label_bytes = std::strcspn(text.data(), ":");
    found = text[label_bytes] &&
            visit(std::string_view(text.data(), label_bytes), &text[label_bytes + 1]);
    size -= end + 1 - text.data();
    std::memmove(text.data(), end + 1, size);
  }
  machine::raw_call(SYS_close, file);
}

clockid_t clock_of_descriptor(int descriptor) {
  std::array<char, 48> path{"/proc/thread-self/fdinfo/"};
  std::to_chars(path.data() + std::strlen(path.data()), &path.back(), descriptor);
  clockid_t clock = CLOCK_REALTIME;
  scan_lines(path.data(), [&](std::string_view label, const char* rest) {
    if (label == "clockid") clock = std::atoi(rest);
    return label == "clockid";
  });
  return clock;
}

// A timer_t is the kernel's id. For SIGEV_THREAD it is negative, and half of the signal's value.
clockid_t clock_of_timer(timer_t timer) {
  const auto handle = reinterpret_cast<std::intptr_t>(timer);
  clockid_t clock = CLOCK_REALTIME;
  bool is_it = false;
  scan_lines("/proc/self/timers", [&](std::string_view label, const char* rest) {
    if (label == "ID") is_it = std::atoi(rest) == handle;
    if (const char* slash = label == "signal" && handle < 0 ? std::strchr(rest, '/') : nullptr) {
      is_it = std::strtoull(slash + 1, nullptr, 16) == static_cast<std::uintptr_t>(handle) << 1;
    }
    if (!is_it || label != "ClockID") return false;
    clock = std::atoi(rest);
    return true;
  });
  return clock;
}

template <class Set, class FindClock>
int set_timer(bool is_deadline, const itimerspec* setting, itimerspec* old, Set set,
              FindClock find_clock) {
  const auto is_zero = [](timespec time) { return time.tv_sec == 0 && time.tv_nsec == 0; };
  if (!is_deadline || !setting || !is_valid(setting->it_value) || is_zero(setting->it_value)) {
    return set(setting, old);
  }
  const itimerspec wanted = *setting;  // `old` may be the same
  int result = 0;
  within_one_epoch([&] {
    itimerspec translated = wanted;
    if (epoch != 0) translated.it_value = on_host(find_clock(), wanted.it_value);
    if (is_zero(translated.it_value)) translated.it_value.tv_nsec = 1;  // zero would stop it
    result = set(&translated, old);
    old = nullptr;
  });
  return result;
}

}  // namespace

SHOAL_WRAPPER int timer_settime(timer_t timer, int flags, const itimerspec* setting,
                                itimerspec* old) noexcept {
  return set_timer(
      flags & TIMER_ABSTIME, setting, old,
      [&](auto... settings) { return next::timer_settime(timer, flags, settings...); },
      [&] { return clock_of_timer(timer); });
}

SHOAL_WRAPPER int timerfd_settime(int timer, int flags, const itimerspec* setting,
                                  itimerspec* old) noexcept {
  return set_timer(
      flags & TFD_TIMER_ABSTIME, setting, old,
      [&](auto... settings) { return next::timerfd_settime(timer, flags, settings...); },
      [&] { return clock_of_descriptor(timer); });
}

}  // namespace shoal::shim
