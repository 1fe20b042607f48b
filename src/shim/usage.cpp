#include "shim/usage.hpp"

#include <sys/time.h>

#include <algorithm>

#include "base/raw_call.hpp"
#include "shim/clocks.hpp"
#include "shim/next.hpp"

namespace shoal::shim {
namespace {

struct Account {
  rusage earlier{};  // on the hosts before this one
  rusage when_parked{};

  void add_earlier(rusage& usage) const {
    timeradd(&usage.ru_utime, &earlier.ru_utime, &usage.ru_utime);
    timeradd(&usage.ru_stime, &earlier.ru_stime, &usage.ru_stime);
    usage.ru_maxrss = std::max(usage.ru_maxrss, earlier.ru_maxrss);
    usage.ru_minflt += earlier.ru_minflt;
    usage.ru_majflt += earlier.ru_majflt;
    usage.ru_inblock += earlier.ru_inblock;
    usage.ru_oublock += earlier.ru_oublock;
    usage.ru_nvcsw += earlier.ru_nvcsw;
    usage.ru_nivcsw += earlier.ru_nivcsw;
  }

  void note(int who) {
    machine::raw_call(SYS_getrusage, who, &when_parked);
    add_earlier(when_parked);
  }
};

constinit Account own_account;
constinit Account children_account;
constinit thread_local Account thread_account;

// The result of times() counts from the host's start.
constinit clock_t ticks_offset = 0;
constinit clock_t ticks_when_parked = 0;
constinit timespec time_when_parked{};

clock_t in_ticks(time_t seconds, long nanoseconds) {
  const long ticks_in_second = ::sysconf(_SC_CLK_TCK);
  return seconds * ticks_in_second + nanoseconds / (nanoseconds_in_second / ticks_in_second);
}

clock_t in_ticks(timeval time) { return in_ticks(time.tv_sec, time.tv_usec * 1000); }

}  // namespace

void note_process_usage() {
  own_account.note(RUSAGE_SELF);
  children_account.note(RUSAGE_CHILDREN);
  ticks_when_parked = machine::raw_call(SYS_times, nullptr) + ticks_offset;
  time_when_parked = now(CLOCK_MONOTONIC);
}

void note_thread_usage() { thread_account.note(RUSAGE_THREAD); }

void carry_process_usage() {
  own_account.earlier = own_account.when_parked;
  children_account.earlier = children_account.when_parked;
  const timespec gap = difference(now(CLOCK_MONOTONIC), time_when_parked);
  ticks_offset =
      ticks_when_parked + in_ticks(gap.tv_sec, gap.tv_nsec) - machine::raw_call(SYS_times, nullptr);
}

void carry_thread_usage() { thread_account.earlier = thread_account.when_parked; }

void forget_usage() { own_account = children_account = thread_account = {}; }

SHOAL_WRAPPER int getrusage(int who, rusage* usage) noexcept {
  int result = 0;
  within_one_epoch([&] {
    result = next::getrusage(who, usage);
    if (result != 0) return;
    if (who == RUSAGE_SELF) own_account.add_earlier(*usage);
    if (who == RUSAGE_CHILDREN) children_account.add_earlier(*usage);
    if (who == RUSAGE_THREAD) thread_account.add_earlier(*usage);
  });
  return result;
}

// Linux takes a null pointer here, though glibc's header says otherwise.
SHOAL_WRAPPER clock_t shoal_times(tms* used) noexcept asm("times");
clock_t shoal_times(tms* used) noexcept {
  clock_t result = 0;
  within_one_epoch([&] {
    result = next::times(used) + ticks_offset;
    if (!used || epoch == 0) return;
    used->tms_utime += in_ticks(own_account.earlier.ru_utime);
    used->tms_stime += in_ticks(own_account.earlier.ru_stime);
    used->tms_cutime += in_ticks(children_account.earlier.ru_utime);
    used->tms_cstime += in_ticks(children_account.earlier.ru_stime);
  });
  return result;
}

}  // namespace shoal::shim
