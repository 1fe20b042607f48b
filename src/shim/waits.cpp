// The calls that wait for a span of time, or until a time on a steady clock. select(), pselect()
// and ppoll() need no wrapper, since the kernel counts their limit down in place.
#include <linux/futex.h>
#include <sys/syscall.h>
#include <threads.h>

#include <cerrno>
#include <cstdarg>

#include "shim/clocks.hpp"
#include "shim/next.hpp"
#include "shim/time_limit.hpp"
#include "shim/x86_64.hpp"

namespace shoal::shim {
namespace {

// Each calls `wait` with what stands in for the limit. One that is wrong is left for libc to
// refuse.

template <class Wait>
auto until(clockid_t clock, const timespec* deadline, Wait wait, long call = SYS_futex) {
  if (clock == CLOCK_REALTIME || !deadline || !is_valid(*deadline)) return wait(deadline);
  return wait(TimeLimit::at(call, clock, *deadline).for_kernel());
}

template <class Wait>
auto for_span(long call, const timespec* span, Wait wait) {
  if (!span || !is_valid(*span) || (span->tv_sec == 0 && span->tv_nsec == 0)) return wait(span);
  return wait(TimeLimit::after(call, *span).for_kernel());
}

template <class Wait>
int for_milliseconds(long call, int argument, const void* buffer, int span, Wait wait) {
  if (span <= 0) return wait();
  const TimeLimit limit = TimeLimit::after_milliseconds(call, argument, buffer, span);
  return wait();
}

// Returns an error's number. A sleep for a span becomes one until a time, which can be repeated.
int sleep_on(clockid_t clock, int flags, const timespec* time, timespec* left) {
  const auto sleep_until = [&](const timespec* limit) {
    return next::clock_nanosleep(host_clock_id(clock), TIMER_ABSTIME, limit, nullptr);
  };
  if (flags & TIMER_ABSTIME) return until(clock, time, sleep_until, SYS_clock_nanosleep);
  // Setting the wall clock does not change a span.
  if (clock == CLOCK_REALTIME || clock == CLOCK_TAI) clock = CLOCK_MONOTONIC;
  if (!time || !is_valid(*time)) return next::clock_nanosleep(clock, flags, time, left);
  const timespec deadline = sum(now(clock), *time);
  const int error = until(clock, &deadline, sleep_until, SYS_clock_nanosleep);
  if (error == EINTR && left) *left = difference(deadline, now(clock));
  return error;
}

int with_errno(int error) {
  if (error == 0) return 0;
  errno = error;
  return -1;
}

long make_call(const SystemCall& call) {
  constexpr long error_max = 4095;
  const long result = call_keeping_number(call);
  return result < 0 && result >= -error_max ? with_errno(static_cast<int>(-result)) : result;
}

long call_futex(SystemCall call) {
  constexpr int limit_argument = 3;
  const auto* limit = reinterpret_cast<const timespec*>(call.arguments[limit_argument]);
  const auto wait = [&](const timespec* given) {
    call.arguments[limit_argument] = reinterpret_cast<long>(given);
    return make_call(call);
  };
  // With FUTEX_CLOCK_REALTIME it matches no case.
  switch (static_cast<int>(call.arguments[1]) & ~FUTEX_PRIVATE_FLAG) {
    case FUTEX_WAIT: return for_span(SYS_futex, limit, wait);
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_LOCK_PI2: return until(CLOCK_MONOTONIC, limit, wait);
    default: return make_call(call);
  }
}

}  // namespace

SHOAL_WRAPPER int clock_nanosleep(clockid_t clock, int flags, const timespec* time,
                                  timespec* left) {
  return sleep_on(clock, flags, time, left);
}

SHOAL_WRAPPER int nanosleep(const timespec* span, timespec* left) {
  return with_errno(sleep_on(CLOCK_MONOTONIC, 0, span, left));
}

SHOAL_WRAPPER int usleep(useconds_t microseconds) {
  const timespec span{microseconds / 1'000'000, microseconds % 1'000'000 * 1000L};
  return with_errno(sleep_on(CLOCK_MONOTONIC, 0, &span, nullptr));
}

SHOAL_WRAPPER unsigned sleep(unsigned seconds) {
  timespec span{seconds, 0};
  return with_errno(sleep_on(CLOCK_MONOTONIC, 0, &span, &span)) == 0 ? 0 : span.tv_sec;
}

SHOAL_WRAPPER int thrd_sleep(const timespec* span, timespec* left) {
  const int error = sleep_on(CLOCK_MONOTONIC, 0, span, left);
  return error == 0 ? 0 : error == EINTR ? -1 : -2;
}

SHOAL_WRAPPER int poll(pollfd* watched, nfds_t count, int milliseconds) {
  return for_milliseconds(SYS_poll, 2, watched, milliseconds,
                          [&] { return next::poll(watched, count, milliseconds); });
}

// What _FORTIFY_SOURCE makes of poll().
// NOLINTNEXTLINE(bugprone-reserved-identifier)
SHOAL_WRAPPER int __poll_chk(pollfd* watched, nfds_t count, int milliseconds, std::size_t bytes) {
  if (bytes / sizeof *watched < count) __chk_fail();
  return poll(watched, count, milliseconds);
}

SHOAL_WRAPPER int epoll_wait(int set, epoll_event* events, int count, int milliseconds) {
  return for_milliseconds(SYS_epoll_wait, 3, events, milliseconds,
                          [&] { return next::epoll_wait(set, events, count, milliseconds); });
}

SHOAL_WRAPPER int epoll_pwait(int set, epoll_event* events, int count, int milliseconds,
                              const sigset_t* mask) {
  return for_milliseconds(SYS_epoll_pwait, 3, events, milliseconds, [&] {
    return next::epoll_pwait(set, events, count, milliseconds, mask);
  });
}

SHOAL_WRAPPER int epoll_pwait2(int set, epoll_event* events, int count, const timespec* span,
                               const sigset_t* mask) {
  return for_span(SYS_epoll_pwait2, span, [&](const timespec* limit) {
    return next::epoll_pwait2(set, events, count, limit, mask);
  });
}

SHOAL_WRAPPER int sigtimedwait(const sigset_t* set, siginfo_t* info, const timespec* span) {
  return for_span(SYS_rt_sigtimedwait, span,
                  [&](const timespec* limit) { return next::sigtimedwait(set, info, limit); });
}

SHOAL_WRAPPER int semtimedop(int set, sembuf* operations, std::size_t count,
                             const timespec* span) noexcept {
  return for_span(SYS_semtimedop, span, [&](const timespec* limit) {
    return next::semtimedop(set, operations, count, limit);
  });
}

SHOAL_WRAPPER int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  return until(clock, deadline,
               [&](const timespec* limit) { return next::sem_clockwait(semaphore, clock, limit); });
}

SHOAL_WRAPPER int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                         const timespec* deadline) {
  constexpr unsigned is_monotonic = 2;  // where glibc keeps the clock; there is no call that asks
  const unsigned flags = __atomic_load_n(&condition->__data.__wrefs, __ATOMIC_RELAXED);
  return until(
      flags & is_monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, deadline,
      [&](const timespec* limit) { return next::pthread_cond_timedwait(condition, mutex, limit); });
}

SHOAL_WRAPPER int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                         clockid_t clock, const timespec* deadline) {
  return until(clock, deadline, [&](const timespec* limit) {
    return next::pthread_cond_clockwait(condition, mutex, clock, limit);
  });
}

SHOAL_WRAPPER int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                          const timespec* deadline) noexcept {
  return until(clock, deadline, [&](const timespec* limit) {
    return next::pthread_mutex_clocklock(mutex, clock, limit);
  });
}

SHOAL_WRAPPER int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                                             const timespec* deadline) noexcept {
  return until(clock, deadline, [&](const timespec* limit) {
    return next::pthread_rwlock_clockrdlock(lock, clock, limit);
  });
}

SHOAL_WRAPPER int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                                             const timespec* deadline) noexcept {
  return until(clock, deadline, [&](const timespec* limit) {
    return next::pthread_rwlock_clockwrlock(lock, clock, limit);
  });
}

SHOAL_WRAPPER int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock,
                                       const timespec* deadline) {
  return until(clock, deadline, [&](const timespec* limit) {
    return next::pthread_clockjoin_np(thread, result, clock, limit);
  });
}

// libstdc++, libgomp and Rust wait through this.
SHOAL_WRAPPER long syscall(long number, ...) noexcept {
  SystemCall call{.number = number};
  std::va_list list;
  va_start(list, number);
  for (long& argument : call.arguments) argument = va_arg(list, long);
  va_end(list);
  const auto as_int = [&](int place) { return static_cast<int>(call.arguments[place]); };
  const auto as_time = [&](int place) {
    return reinterpret_cast<timespec*>(call.arguments[place]);
  };
  switch (number) {
    case SYS_futex: return call_futex(call);
    case SYS_nanosleep: return with_errno(sleep_on(CLOCK_MONOTONIC, 0, as_time(0), as_time(1)));
    case SYS_clock_nanosleep:
      return with_errno(sleep_on(as_int(0), as_int(1), as_time(2), as_time(3)));
    case SYS_clock_gettime: {
      const long result = make_call(call);
      return epoch == 0 ? result : ::clock_gettime(as_int(0), as_time(1));
    }
    default: return make_call(call);
  }
}

}  // namespace shoal::shim
