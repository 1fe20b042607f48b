#include "image/threads/timers.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>

#include "base/raw_call.hpp"

namespace shoal::image::threads {
namespace {

using machine::raw_call;
using std::chrono::nanoseconds;
using std::chrono::seconds;

// In seconds and a rest, since a timer may be set further off than 64 bits of nanoseconds reach.
void shorten_parts(long& whole, long& rest, long rests_in_second, nanoseconds gap) {
  if (whole == 0 && rest == 0) return;
  whole -= gap / seconds(1);
  rest -= (gap % seconds(1)).count() / (std::nano::den / rests_in_second);
  if (rest < 0) {
    rest += rests_in_second;
    --whole;
  }
  if (whole < 0 || (whole == 0 && rest == 0)) {
    whole = 0;
    rest = 1;
  }
}

using TimeLeft = std::pair<long, long>;

bool has_fired(TimeLeft before, TimeLeft now) {
  return now > before || (now == TimeLeft{} && before != TimeLeft{});
}

int id_after(std::span<const IdChange> ids, int before) {
  const auto change = std::ranges::find(ids, before, &IdChange::before);
  return change == ids.end() ? 0 : change->after;
}

// A CPU-time clock is negative: the complement of a thread's or a process's id, and three flags.
constexpr int cpu_clock_flag_bits = 3;
constexpr int cpu_clock_is_of_thread = 4;

clockid_t clock_after(std::span<const IdChange> ids, clockid_t clock, int thread_to_signal) {
  if (clock >= 0) return clock;
  const int flags = clock & ((1 << cpu_clock_flag_bits) - 1);
  int id = id_after(ids, ~(clock >> cpu_clock_flag_bits));
  // "The calling thread". The kernel does not say which that was.
  if (id == 0 && flags & cpu_clock_is_of_thread) {
    id = thread_to_signal != 0 ? thread_to_signal : static_cast<int>(raw_call(SYS_getpid));
  }
  return ~id * (1 << cpu_clock_flag_bits) | flags;
}

// Since Linux 6.15. Before, ids count up from 0, so those that are not wanted are used up.
void let_timer_create_take_ids(bool on) {
  constexpr int restore_ids = 77;
  raw_call(SYS_prctl, restore_ids, on);
}

long create_with_id(int wanted, clockid_t clock, const sigevent& event) {
  for (;;) {
    int id = wanted;
    const long result = raw_call(SYS_timer_create, clock, &event, &id);
    if (result < 0 || id == wanted) return result;
    raw_call(SYS_timer_delete, id);
    if (id > wanted) return -EEXIST;
  }
}

}  // namespace

void shorten(timeval& left, nanoseconds passed) {
  shorten_parts(left.tv_sec, left.tv_usec, std::micro::den, passed);
}

void shorten(timespec& left, nanoseconds passed) {
  shorten_parts(left.tv_sec, left.tv_nsec, std::nano::den, passed);
}

void Timers::find(ProcReader& proc) {
  posix_.clear();
  for (std::string_view text = proc.read("/proc/self/timers"); skip_past(text, "ID:");) {
    Posix& timer = posix_.emplace_back();
    timer.id = static_cast<int>(take_decimal(text));
    skip_past(text, "signal:");
    timer.event.sigev_signo = static_cast<int>(take_decimal(text));
    skip_past(text, "/");
    timer.event.sigev_value.sival_ptr = reinterpret_cast<void*>(take_hexadecimal(text));
    skip_past(text, "notify: ");
    timer.event.sigev_notify = text.starts_with("none") ? SIGEV_NONE : SIGEV_SIGNAL;
    skip_past(text, "/");
    if (text.starts_with("tid") && skip_past(text, ".")) {
      timer.event.sigev_notify = SIGEV_THREAD_ID;
      timer.event._sigev_un._tid = static_cast<int>(take_decimal(text));
    }
    skip_past(text, "ClockID:");
    timer.clock = static_cast<clockid_t>(take_decimal(text));
  }
  std::ranges::sort(posix_, {}, &Posix::id);
}

bool Timers::read() {
  bool fired = false;
  for (const int which : {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF}) {
    const timeval before = interval_[which].it_value;
    raw_call(SYS_getitimer, which, &interval_[which]);
    const timeval now = interval_[which].it_value;
    fired |= has_fired({before.tv_sec, before.tv_usec}, {now.tv_sec, now.tv_usec});
  }
  for (Posix& timer : posix_) {
    const timespec before = timer.setting.it_value;
    raw_call(SYS_timer_gettime, timer.id, &timer.setting);
    const timespec now = timer.setting.it_value;
    fired |= has_fired({before.tv_sec, before.tv_nsec}, {now.tv_sec, now.tv_nsec});
  }
  return fired;
}

bool Timers::create(std::span<const IdChange> ids, Obstacles& obstacles) const {
  let_timer_create_take_ids(true);
  long result = 0;
  for (const Posix& timer : posix_) {
    sigevent event = timer.event;
    int& thread = event._sigev_un._tid;
    if (event.sigev_notify == SIGEV_THREAD_ID) {
      thread = id_after(ids, thread);
      if (thread == 0) event.sigev_notify = SIGEV_NONE;  // it has ended
    }
    result = create_with_id(timer.id, clock_after(ids, timer.clock, thread), event);
    if (result < 0) break;
  }
  let_timer_create_take_ids(false);
  if (result == 0) return true;
  errno = static_cast<int>(-result);
  return obstacles.add("has a POSIX timer that cannot be made again: {}", errno_text());
}

void Timers::start(nanoseconds gap) const {
  for (const int which : {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF}) {
    itimerval setting = interval_[which];
    timeval& left = setting.it_value;
    if (which == ITIMER_REAL) {
      // It stands still from when it fires until its signal is taken.
      if (!timerisset(&left)) left = setting.it_interval;
      shorten(left, gap);
    }
    if (timerisset(&left)) raw_call(SYS_setitimer, which, &setting);
  }
  for (const Posix& timer : posix_) {
    itimerspec setting = timer.setting;
    const bool counts_cpu_time = timer.clock < 0 || timer.clock == CLOCK_PROCESS_CPUTIME_ID ||
                                 timer.clock == CLOCK_THREAD_CPUTIME_ID;
    if (!counts_cpu_time) shorten(setting.it_value, gap);
    raw_call(SYS_timer_settime, timer.id, 0, &setting);
  }
}

}  // namespace shoal::image::threads
