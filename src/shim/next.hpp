// The functions that the shim's wrappers stand in front of: libc's, or another wrapper's.
#pragma once

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#define SHOAL_WRAPPER extern "C" [[gnu::visibility("default")]]

// How the forms that _FORTIFY_SOURCE chooses end a program whose buffer is too small.
extern "C" [[noreturn]] void __chk_fail();  // NOLINT(bugprone-reserved-identifier)

// A version is named where libc has an older function of the same name that does something else.
// clang-format off
#define SHOAL_NEXT_FUNCTIONS(F)                                                                    \
  F(clock_gettime, nullptr) F(clock_getres, nullptr) F(clock_nanosleep, nullptr)                   \
  F(getrusage, nullptr) F(times, nullptr) F(timer_delete, "GLIBC_2.3.3")                           \
  F(timer_create, "GLIBC_2.3.3") F(timer_settime, "GLIBC_2.3.3") F(timerfd_settime, nullptr)       \
  F(poll, nullptr) F(epoll_wait, nullptr) F(epoll_pwait, nullptr) F(epoll_pwait2, nullptr)         \
  F(sigtimedwait, nullptr) F(semtimedop, nullptr) F(sem_clockwait, nullptr)                        \
  F(pthread_cond_timedwait, "GLIBC_2.3.2") F(pthread_cond_clockwait, nullptr)                      \
  F(pthread_mutex_clocklock, nullptr) F(pthread_clockjoin_np, nullptr)                             \
  F(pthread_rwlock_clockrdlock, nullptr) F(pthread_rwlock_clockwrlock, nullptr)                    \
  F(pthread_create, nullptr) F(pthread_cancel, nullptr) F(pthread_getattr_np, nullptr)             \
  F(pthread_kill, "GLIBC_2.34") F(pthread_sigqueue, nullptr)                                       \
  F(pthread_getaffinity_np, "GLIBC_2.3.4") F(pthread_setaffinity_np, "GLIBC_2.3.4")                \
  F(pthread_getname_np, nullptr) F(pthread_setname_np, nullptr)                                    \
  F(pthread_getschedparam, nullptr) F(pthread_setschedparam, nullptr)                              \
  F(pthread_setschedprio, nullptr)                                                                 \
  F(setuid, nullptr) F(seteuid, nullptr) F(setreuid, nullptr) F(setresuid, nullptr)                \
  F(setgid, nullptr) F(setegid, nullptr) F(setregid, nullptr) F(setresgid, nullptr)                \
  F(setgroups, nullptr)                                                                            \
  F(open, nullptr) F(open64, nullptr) F(openat, nullptr) F(openat64, nullptr)                      \
  F(fopen, nullptr) F(fopen64, nullptr)                                                            \
  F(readlink, nullptr) F(readlinkat, nullptr) F(realpath, "GLIBC_2.3")
// clang-format on

namespace shoal::shim::next {

void* look_up(const char* name, const char* version);

// Other libraries' constructors may call a wrapper before the shim's has run.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SHOAL_DECLARE_NEXT(name, version)                                     \
  inline void* name##_address = nullptr;                                      \
  template <class... Arguments>                                               \
  auto name(Arguments... arguments) {                                         \
    if (!name##_address) name##_address = look_up(#name, version);            \
    return reinterpret_cast<decltype(&::name)>(name##_address)(arguments...); \
  }
SHOAL_NEXT_FUNCTIONS(SHOAL_DECLARE_NEXT)
// NOLINTEND(bugprone-macro-parentheses)

// The dynamic linker cannot be asked in a signal handler, or while threads are parked.
void look_up_all();

}  // namespace shoal::shim::next
