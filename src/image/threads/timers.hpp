// A process's interval timers (alarm() is one) and POSIX timers.
#pragma once

#include <sys/time.h>

#include <array>
#include <chrono>
#include <csignal>
#include <memory_resource>
#include <span>
#include <vector>

#include "image/parked.hpp"
#include "image/threads/proc_text.hpp"

namespace shoal::image::threads {

// Takes `passed` off the time that is left, but leaves a little of it: zero would stop a timer.
void shorten(timeval& left, std::chrono::nanoseconds passed);
void shorten(timespec& left, std::chrono::nanoseconds passed);

struct IdChange {
  int before = 0;
  int after = 0;
};

class Timers {
 public:
  explicit Timers(std::pmr::memory_resource* memory) : posix_(memory) {}

  void find(ProcReader& proc);
  // Notes how long each has left. Returns whether one has fired since the last call.
  bool read();

  // In the new process. `ids` are those of the threads, and that of the process.
  bool create(std::span<const IdChange> ids, Obstacles& obstacles) const;
  // `gap` has passed since read().
  void start(std::chrono::nanoseconds gap) const;

 private:
  struct Posix {
    int id = 0;
    clockid_t clock = 0;
    sigevent event{};
    itimerspec setting{};
  };

  std::array<itimerval, 3> interval_{};
  std::pmr::vector<Posix> posix_;  // by id
};

}  // namespace shoal::image::threads
