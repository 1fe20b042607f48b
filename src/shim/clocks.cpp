#include "shim/clocks.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/raw_call.hpp"
#include "shim/next.hpp"
#include "shim/thread_ids.hpp"

namespace shoal::shim {
namespace {

constexpr std::array steady_clocks{CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME};

struct Clock {
  std::int64_t offset = 0;
  std::int64_t when_parked = 0;
};
constinit std::array<Clock, CLOCK_BOOTTIME + 1> clocks;
constinit bool is_first_setting = true;

// Other CPU-time clocks are negative: the complement of an id, and three flags.
constexpr int flag_bits = 3;
constexpr int is_of_thread = 4;
int owner_of(clockid_t clock) { return ~(clock >> flag_bits); }

std::int64_t offset_of(clockid_t clock) {
  switch (clock) {
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_BOOTTIME:
    case CLOCK_PROCESS_CPUTIME_ID: return clocks[clock].offset;
    case CLOCK_MONOTONIC_COARSE: return clocks[CLOCK_MONOTONIC].offset;
    case CLOCK_BOOTTIME_ALARM: return clocks[CLOCK_BOOTTIME].offset;
    case CLOCK_THREAD_CPUTIME_ID: return this_thread.cpu_offset;
    default: break;
  }
  constexpr int kind_mask = 3;
  constexpr int is_of_device = 3;
  if (clock >= 0 || (clock & kind_mask) == is_of_device) return 0;
  const int owner = owner_of(clock);
  if (!(clock & is_of_thread)) {
    return owner == 0 || owner == ::getpid() ? clocks[CLOCK_PROCESS_CPUTIME_ID].offset : 0;
  }
  return owner == 0 ? this_thread.cpu_offset : thread_with_cached_id(owner).cpu_offset;
}

timespec as_timespec(std::int64_t nanoseconds) {
  return {nanoseconds / nanoseconds_in_second, nanoseconds % nanoseconds_in_second};
}

timespec shifted(timespec time, std::int64_t nanoseconds) {
  return nanoseconds >= 0 ? sum(time, as_timespec(nanoseconds))
                          : difference(time, as_timespec(-nanoseconds));
}

std::int64_t as_nanoseconds(timespec time) {
  return time.tv_sec * nanoseconds_in_second + time.tv_nsec;
}

std::int64_t read_on_host(clockid_t clock) {
  timespec time{};
  machine::raw_call(SYS_clock_gettime, clock, &time);
  return as_nanoseconds(time);
}

// The steady clocks at one moment, by their ids. If the thread lost its core between two readings,
// the program's clocks would be that much apart from then on.
using Moment = std::array<std::int64_t, CLOCK_BOOTTIME + 1>;

Moment read_steady_clocks() {
  constexpr int tries = 8;
  Moment best{};
  std::int64_t least_blur = std::numeric_limits<std::int64_t>::max();
  for (int left = tries; left > 0; --left) {
    Moment moment{};
    for (const clockid_t id : steady_clocks) moment[id] = read_on_host(id);
    const std::int64_t blur = read_on_host(CLOCK_MONOTONIC) - moment[CLOCK_MONOTONIC];
    if (blur >= least_blur) continue;
    least_blur = blur;
    best = moment;
  }
  return best;
}

[[gnu::noinline]] int read_after_move(clockid_t clock, timespec* time) {
  int result = 0;
  within_one_epoch([&] {
    result = next::clock_gettime(host_clock_id(clock), time);
    if (result != 0) return;
    *time = shifted(*time, offset_of(clock));
    // It lags behind the fine clock by up to a tick, and by another amount on each host.
    if (clock == CLOCK_MONOTONIC_COARSE && as_nanoseconds(*time) < clocks[clock].when_parked) {
      *time = as_timespec(clocks[clock].when_parked);
    }
  });
  return result;
}

int read_clock(clockid_t clock, timespec* time) {
  if (epoch == 0) {
    const int result = next::clock_gettime(clock, time);
    if (epoch == 0) return result;
  }
  return read_after_move(clock, time);
}

}  // namespace

timespec sum(timespec time, timespec span) {
  time.tv_nsec += span.tv_nsec;
  const bool carry = time.tv_nsec >= nanoseconds_in_second;
  if (carry) time.tv_nsec -= nanoseconds_in_second;
  if (__builtin_add_overflow(time.tv_sec, span.tv_sec, &time.tv_sec) ||
      __builtin_add_overflow(time.tv_sec, carry, &time.tv_sec)) {
    time.tv_sec = std::numeric_limits<time_t>::max();
  }
  return time;
}

timespec difference(timespec later, timespec earlier) {
  later.tv_sec -= earlier.tv_sec;
  later.tv_nsec -= earlier.tv_nsec;
  if (later.tv_nsec < 0) {
    later.tv_nsec += nanoseconds_in_second;
    --later.tv_sec;
  }
  return later.tv_sec < 0 ? timespec{} : later;
}

timespec now(clockid_t clock) {
  timespec time{};
  read_clock(clock, &time);
  return time;
}

timespec on_host(clockid_t clock, timespec time) { return shifted(time, -offset_of(clock)); }

clockid_t host_clock_id(clockid_t clock) {
  if (clock >= 0 || !(clock & is_of_thread) || owner_of(clock) == 0) return clock;
  const int flags = clock & ((1 << flag_bits) - 1);
  return ~thread_with_cached_id(owner_of(clock)).real_id * (1 << flag_bits) | flags;
}

void note_process_clocks() {
  const auto note = [](clockid_t id, std::int64_t reading) {
    clocks[id].when_parked = std::max(clocks[id].when_parked, reading + offset_of(id));
  };
  const Moment moment = read_steady_clocks();
  for (const clockid_t id : steady_clocks) note(id, moment[id]);
  for (const clockid_t id : {CLOCK_MONOTONIC_COARSE, CLOCK_PROCESS_CPUTIME_ID}) {
    note(id, read_on_host(id));
  }
  is_first_setting = true;
}

void set_clocks(std::int64_t gap_nanoseconds) {
  const Moment moment = read_steady_clocks();
  for (const clockid_t id : steady_clocks) {
    Clock& clock = clocks[id];
    const std::int64_t offset = clock.when_parked + gap_nanoseconds - moment[id];
    clock.offset = is_first_setting ? offset : std::max(clock.offset, offset);
  }
  if (is_first_setting) {
    Clock& cpu = clocks[CLOCK_PROCESS_CPUTIME_ID];
    cpu.offset = cpu.when_parked - read_on_host(CLOCK_PROCESS_CPUTIME_ID);
  }
  is_first_setting = false;
  ++epoch;
}

void note_thread_clock() {
  this_thread.cpu_when_parked = read_on_host(CLOCK_THREAD_CPUTIME_ID) + this_thread.cpu_offset;
}

void set_thread_clock() {
  this_thread.cpu_offset = this_thread.cpu_when_parked - read_on_host(CLOCK_THREAD_CPUTIME_ID);
}

void forget_cpu_time() { clocks[CLOCK_PROCESS_CPUTIME_ID] = {}; }

SHOAL_WRAPPER int clock_gettime(clockid_t clock, timespec* time) noexcept {
  return read_clock(clock, time);
}

SHOAL_WRAPPER int clock_getres(clockid_t clock, timespec* resolution) noexcept {
  return next::clock_getres(host_clock_id(clock), resolution);
}

SHOAL_WRAPPER clock_t clock() noexcept {
  return as_nanoseconds(now(CLOCK_PROCESS_CPUTIME_ID)) / (nanoseconds_in_second / CLOCKS_PER_SEC);
}

}  // namespace shoal::shim
