#include "shim/credentials.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <atomic>
#include <cerrno>

#include "base/raw_call.hpp"
#include "shim/next.hpp"
#include "shim/thread_ids.hpp"
#include "shim/x86_64.hpp"

namespace shoal::shim {

struct Errand {
  SystemCall call;
  std::atomic<int> done_by = 0;
};

namespace {

constinit Errand the_errand;  // not on a stack: a thread that was given up on may yet run it
constinit std::atomic_flag errand_is_out;

void nap() {
  const timespec span{.tv_sec = 0, .tv_nsec = 100'000};
  machine::raw_call(SYS_nanosleep, &span);
}

void send_errand(int thread) {
  siginfo_t info{};
  info.si_signo = errand_signal;
  info.si_code = SI_QUEUE;
  info.si_errno = errand_mark;
  info.si_pid = ::getpid();
  info.si_ptr = &the_errand;
  the_errand.done_by = 0;
  machine::raw_call(SYS_rt_tgsigqueueinfo, info.si_pid, thread, errand_signal, &info);
  // A main thread that has ended still exists, and never answers.
  for (int naps_left = 20'000; naps_left > 0 && the_errand.done_by != thread; --naps_left) {
    if (machine::raw_call(SYS_tgkill, info.si_pid, thread, 0) != 0) break;
    nap();
  }
}

void repeat_on_other_threads(const SystemCall& call) {
  const long folder = machine::raw_call(SYS_openat, AT_FDCWD, "/proc/self/task", O_CLOEXEC);
  if (folder < 0) std::abort();  // as glibc does, rather than leave a thread with the old rights
  while (errand_is_out.test_and_set()) nap();
  the_errand.call = call;
  alignas(dirent64) std::array<char, 1024> entries;
  for (ssize_t got;
       (got = ::getdents64(static_cast<int>(folder), entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < got;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      const int thread = std::atoi(entry->d_name);
      if (thread > 0 && thread != ::gettid()) send_errand(thread);
    }
  }
  errand_is_out.clear();
  machine::raw_call(SYS_close, folder);
}

int change_credentials(long number, long first, long second = 0, long third = 0) {
  const SystemCall call{.number = number, .arguments = {first, second, third}};
  if (const long result = call_keeping_number(call); result < 0) {
    errno = static_cast<int>(-result);
    return -1;
  }
  repeat_on_other_threads(call);
  return 0;
}

constexpr uid_t unchanged = -1;

}  // namespace

void run_errand(Errand* errand) {
  call_keeping_number(errand->call);
  errand->done_by = ::gettid();
}

SHOAL_WRAPPER int setuid(uid_t id) noexcept {
  return has_moved_threads() ? change_credentials(SYS_setuid, id) : next::setuid(id);
}

SHOAL_WRAPPER int setgid(gid_t id) noexcept {
  return has_moved_threads() ? change_credentials(SYS_setgid, id) : next::setgid(id);
}

SHOAL_WRAPPER int seteuid(uid_t id) noexcept {
  if (!has_moved_threads() || id == unchanged) return next::seteuid(id);
  return change_credentials(SYS_setresuid, unchanged, id, unchanged);
}

SHOAL_WRAPPER int setegid(gid_t id) noexcept {
  if (!has_moved_threads() || id == unchanged) return next::setegid(id);
  return change_credentials(SYS_setresgid, unchanged, id, unchanged);
}

SHOAL_WRAPPER int setreuid(uid_t real, uid_t effective) noexcept {
  if (!has_moved_threads()) return next::setreuid(real, effective);
  return change_credentials(SYS_setreuid, real, effective);
}

SHOAL_WRAPPER int setregid(gid_t real, gid_t effective) noexcept {
  if (!has_moved_threads()) return next::setregid(real, effective);
  return change_credentials(SYS_setregid, real, effective);
}

SHOAL_WRAPPER int setresuid(uid_t real, uid_t effective, uid_t saved) noexcept {
  if (!has_moved_threads()) return next::setresuid(real, effective, saved);
  return change_credentials(SYS_setresuid, real, effective, saved);
}

SHOAL_WRAPPER int setresgid(gid_t real, gid_t effective, gid_t saved) noexcept {
  if (!has_moved_threads()) return next::setresgid(real, effective, saved);
  return change_credentials(SYS_setresgid, real, effective, saved);
}

SHOAL_WRAPPER int setgroups(std::size_t count, const gid_t* groups) noexcept {
  if (!has_moved_threads()) return next::setgroups(count, groups);
  return change_credentials(SYS_setgroups, static_cast<long>(count),
                            reinterpret_cast<long>(groups));
}

}  // namespace shoal::shim
