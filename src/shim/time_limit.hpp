// The time limit of the call that a thread waits in. The kernel is given a copy in the thread's own
// storage, which is brought up to date before the call is made again after parking.
#pragma once

#include <ctime>

#include "shim/hooks.hpp"

namespace shoal::shim {

// It lasts for one call, and is left harmlessly by longjmp or by cancellation.
class TimeLimit {
 public:
  // `call` is the number of the system call that will wait.
  static TimeLimit at(long call, clockid_t clock, timespec deadline);
  static TimeLimit after(long call, timespec span);
  // For a call that takes its limit in `argument`, and `buffer` two places before it.
  static TimeLimit after_milliseconds(long call, int argument, const void* buffer, int span);

  TimeLimit(const TimeLimit&) = delete;
  ~TimeLimit();

  // A time on the host's clock, or a span, as it was made.
  const timespec* for_kernel() const;

  // As Hooks::thread_resumes.
  static void update(SystemCall* call);

  struct Wait {
    long call = SystemCall::unknown;
    bool is_span = false;
    clockid_t clock = CLOCK_MONOTONIC;
    int milliseconds_argument = 0;
    const void* buffer = nullptr;
    timespec deadline{};  // on the program's clock
  };

 private:
  explicit TimeLimit(const Wait& wait);

  Wait outer_;  // the one that a signal handler has interrupted
};

}  // namespace shoal::shim
