#include "shim/threaded_timers.hpp"

#include <cerrno>
#include <utility>

#include "base/raw_call.hpp"
#include "shim/clocks.hpp"
#include "shim/next.hpp"
#include "shim/thread_ids.hpp"
#include "shim/x86_64.hpp"

namespace shoal::shim {
namespace {

constexpr int timer_signal = 32;  // glibc uses it for the same, and keeps it from programs

struct Notice {
  void (*function)(sigval);
  sigval value;
};

struct ThreadedTimer {
  ThreadedTimer* next;
  timer_t handle;
  Notice notice;
  std::size_t stack_bytes;  // 0 for the default
};

// Under the mutex.
constinit pthread_mutex_t timers_mutex = PTHREAD_MUTEX_INITIALIZER;
constinit ThreadedTimer* threaded_timers = nullptr;
constinit pthread_t helper = 0;

void* give_notice(void* allocated) {
  const Notice notice = *static_cast<Notice*>(allocated);
  std::free(allocated);
  notice.function(notice.value);
  return nullptr;
}

// As in glibc, a firing for which there is no memory is lost.
void fire(const ThreadedTimer& timer) {
  auto* notice = static_cast<Notice*>(std::malloc(sizeof(Notice)));
  if (!notice) return;
  *notice = timer.notice;
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  if (timer.stack_bytes != 0) ::pthread_attr_setstacksize(&attributes, timer.stack_bytes);
  pthread_t thread = 0;
  if (::pthread_create(&thread, &attributes, give_notice, notice) != 0) std::free(notice);
  ::pthread_attr_destroy(&attributes);
}

void* serve_timers(void* started) {
  const std::uint64_t set = std::uint64_t{1} << (timer_signal - 1);
  machine::raw_call(SYS_rt_sigprocmask, SIG_BLOCK, &set, nullptr, sizeof set);
  note_real_id();
  ::sem_post(static_cast<sem_t*>(started));
  for (siginfo_t info{};;) {
    if (machine::raw_call(SYS_rt_sigtimedwait, &set, &info, nullptr, sizeof set) < 0) continue;
    ::pthread_mutex_lock(&timers_mutex);
    for (const ThreadedTimer* timer = threaded_timers; timer; timer = timer->next) {
      if (timer == info.si_ptr) fire(*timer);
    }
    ::pthread_mutex_unlock(&timers_mutex);
  }
}

bool start_helper() {
  sem_t started;
  ::sem_init(&started, 0, 0);
  sigset_t all;
  sigset_t mask;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &mask);
  if (::pthread_create(&helper, nullptr, serve_timers, &started) == 0) {
    while (::sem_wait(&started) != 0) continue;
  } else {
    helper = 0;
    errno = EAGAIN;
  }
  ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  return helper != 0;
}

bool aim_at_helper(clockid_t clock, ThreadedTimer& timer) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = timer_signal;
  event.sigev_value.sival_ptr = &timer;
  bool made = false;
  within_one_epoch([&] {
    event._sigev_un._tid = instance_in(helper, this_thread).real_id;
    made = made || next::timer_create(host_clock_id(clock), &event, &timer.handle) == 0;
  });
  return made;
}

int create_threaded_timer(clockid_t clock, const sigevent& event, timer_t* handle) {
  auto* timer = static_cast<ThreadedTimer*>(std::calloc(1, sizeof(ThreadedTimer)));
  if (!timer) return -1;
  timer->notice = {event.sigev_notify_function, event.sigev_value};
  if (event.sigev_notify_attributes) {
    ::pthread_attr_getstacksize(event.sigev_notify_attributes, &timer->stack_bytes);
  }
  ::pthread_mutex_lock(&timers_mutex);
  const bool made = (helper != 0 || start_helper()) && aim_at_helper(clock, *timer);
  if (made) {
    *handle = timer->handle;
    timer->next = std::exchange(threaded_timers, timer);
  } else {
    std::free(timer);
  }
  ::pthread_mutex_unlock(&timers_mutex);
  return made ? 0 : -1;
}

}  // namespace

void forget_threaded_timers() {
  ::pthread_mutex_init(&timers_mutex, nullptr);
  threaded_timers = nullptr;
  helper = 0;
}

SHOAL_WRAPPER int timer_create(clockid_t clock, sigevent* event, timer_t* handle) noexcept {
  if (has_moved_threads() && event && event->sigev_notify == SIGEV_THREAD) {
    return create_threaded_timer(clock, *event, handle);
  }
  return next::timer_create(host_clock_id(clock), event, handle);
}

SHOAL_WRAPPER int timer_delete(timer_t handle) noexcept {
  if (!has_moved_threads()) return next::timer_delete(handle);
  ::pthread_mutex_lock(&timers_mutex);
  ThreadedTimer** link = &threaded_timers;
  while (*link && (*link)->handle != handle) link = &(*link)->next;
  if (*link) std::free(std::exchange(*link, (*link)->next));
  ::pthread_mutex_unlock(&timers_mutex);
  return next::timer_delete(handle);
}

}  // namespace shoal::shim
