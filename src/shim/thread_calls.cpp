// The calls with which glibc would hand a thread's cached id to the kernel.
#include <alloca.h>
#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/raw_call.hpp"
#include "shim/clocks.hpp"
#include "shim/next.hpp"
#include "shim/thread_ids.hpp"
#include "shim/x86_64.hpp"

namespace shoal::shim {
namespace {

constexpr int cancel_signal = 32;

// 0 if glibc's own idea is right. It is for a thread that has ended, whose cached id is cleared.
int real_id_of(pthread_t thread) {
  if (!has_moved_threads()) return 0;
  const ThreadIdentity& identity = instance_in(thread, this_thread);
  const bool lives = identity.cached_id && __atomic_load_n(identity.cached_id, __ATOMIC_RELAXED);
  return lives ? identity.real_id : 0;
}

// Each of the two returns an error's number. A move between finding the id and using it shows as
// an id that does not exist.
template <class AsItIs, class ByRealId>
int act_on(pthread_t thread, AsItIs as_it_is, ByRealId by_real_id) {
  for (;;) {
    const unsigned epoch_before = epoch;
    const int id = real_id_of(thread);
    const int error = id == 0 ? as_it_is() : by_real_id(id);
    if ((error != ESRCH && error != ENOENT) || epoch == epoch_before) return error;
  }
}

int error_of(long result) { return result < 0 ? static_cast<int>(-result) : 0; }

int send_signal(int id, int signal) {
  return error_of(machine::raw_call(SYS_tgkill, ::getpid(), id, signal));
}

// For a call that only reads glibc's record of a thread: it is given a copy with the real id.
template <class Call>
int with_stand_in(pthread_t thread, Call call) {
  return act_on(
      thread, [&] { return call(thread); },
      [&](int id) {
        // glibc tells debuggers the record's size.
        const auto* bytes = static_cast<const std::uint32_t*>(
            ::dlvsym(RTLD_NEXT, "_thread_db_sizeof_pthread", "GLIBC_PRIVATE"));
        if (!bytes) return ENOSYS;
        auto* copy = static_cast<pthread_t*>(__builtin_alloca_with_align(*bytes, 512));
        const auto stand_in = reinterpret_cast<pthread_t>(copy);
        std::memcpy(copy, reinterpret_cast<const void*>(thread), *bytes);
        // A detached thread is marked by a pointer to itself.
        std::replace(copy, copy + *bytes / sizeof *copy, thread, stand_in);
        const auto cached_id =
            reinterpret_cast<pthread_t>(instance_in(thread, this_thread).cached_id);
        *reinterpret_cast<int*>(stand_in + (cached_id - thread)) = id;
        return call(stand_in);
      });
}

// glibc marks the thread, and signals it only if it is to be cancelled at once.
int cancel_moved(pthread_t thread, int id) {
  int* const cached_id = instance_in(thread, this_thread).cached_id;
  int cached = *cached_id;
  if (thread != ::pthread_self() && cached != id && send_signal(cached, 0) == 0) {
    // The signal would cancel another thread. To change the id for a moment is the lesser risk.
    const int old_id = cached;
    if (!__atomic_compare_exchange_n(cached_id, &cached, id, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
      return 0;
    const int error = next::pthread_cancel(thread);
    __atomic_compare_exchange_n(cached_id, &id, old_id, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return error;
  }
  const int error = next::pthread_cancel(thread);
  if (error != ESRCH) return error;
  send_signal(instance_in(thread, this_thread).real_id, cancel_signal);
  return 0;
}

}  // namespace

SHOAL_WRAPPER int pthread_kill(pthread_t thread, int signal) noexcept {
  return act_on(
      thread, [&] { return next::pthread_kill(thread, signal); },
      [&](int id) {
        if (signal >= cancel_signal && signal < SIGRTMIN) return EINVAL;
        const int error = send_signal(id, signal);
        return error == ESRCH && real_id_of(thread) == 0 ? 0 : error;  // it has just ended
      });
}

SHOAL_WRAPPER int pthread_cancel(pthread_t thread) {
  const int id = real_id_of(thread);
  if (id != 0) return cancel_moved(thread, id);
  const int error = next::pthread_cancel(thread);
  // The first move came in between.
  if (error == ESRCH && real_id_of(thread) != 0)
    return send_signal(real_id_of(thread), cancel_signal);
  return error;
}

SHOAL_WRAPPER int pthread_sigqueue(pthread_t thread, int signal, const sigval value) noexcept {
  return with_stand_in(thread,
                       [&](pthread_t it) { return next::pthread_sigqueue(it, signal, value); });
}

SHOAL_WRAPPER int pthread_getattr_np(pthread_t thread, pthread_attr_t* attributes) noexcept {
  return with_stand_in(thread,
                       [&](pthread_t it) { return next::pthread_getattr_np(it, attributes); });
}

SHOAL_WRAPPER int pthread_getname_np(pthread_t thread, char* name, std::size_t bytes) noexcept {
  const auto call = [&](pthread_t it) { return next::pthread_getname_np(it, name, bytes); };
  return thread == ::pthread_self() ? call(thread) : with_stand_in(thread, call);
}

SHOAL_WRAPPER int pthread_setname_np(pthread_t thread, const char* name) noexcept {
  const auto call = [&](pthread_t it) { return next::pthread_setname_np(it, name); };
  return thread == ::pthread_self() ? call(thread) : with_stand_in(thread, call);
}

SHOAL_WRAPPER int pthread_getaffinity_np(pthread_t thread, std::size_t bytes,
                                         cpu_set_t* set) noexcept {
  return act_on(
      thread, [&] { return next::pthread_getaffinity_np(thread, bytes, set); },
      [&](int id) { return ::sched_getaffinity(id, bytes, set) == 0 ? 0 : errno; });
}

SHOAL_WRAPPER int pthread_setaffinity_np(pthread_t thread, std::size_t bytes,
                                         const cpu_set_t* set) noexcept {
  return act_on(
      thread, [&] { return next::pthread_setaffinity_np(thread, bytes, set); },
      [&](int id) { return ::sched_setaffinity(id, bytes, set) == 0 ? 0 : errno; });
}

SHOAL_WRAPPER int pthread_getschedparam(pthread_t thread, int* policy,
                                        sched_param* parameters) noexcept {
  return act_on(
      thread, [&] { return next::pthread_getschedparam(thread, policy, parameters); },
      [&](int id) {
        *policy = ::sched_getscheduler(id);
        return *policy >= 0 && ::sched_getparam(id, parameters) == 0 ? 0 : errno;
      });
}

SHOAL_WRAPPER int pthread_setschedparam(pthread_t thread, int policy,
                                        const sched_param* parameters) noexcept {
  return act_on(
      thread, [&] { return next::pthread_setschedparam(thread, policy, parameters); },
      [&](int id) { return ::sched_setscheduler(id, policy, parameters) == 0 ? 0 : errno; });
}

SHOAL_WRAPPER int pthread_setschedprio(pthread_t thread, int priority) noexcept {
  const sched_param parameters{.sched_priority = priority};
  return act_on(
      thread, [&] { return next::pthread_setschedprio(thread, priority); },
      [&](int id) { return ::sched_setparam(id, &parameters) == 0 ? 0 : errno; });
}

}  // namespace shoal::shim
