// What the kernel keeps for all of a process's threads together, beside timers and pending signals.
#pragma once

#include <chrono>

#include "image/threads/proc_text.hpp"
#include "image/threads/signals.hpp"
#include "image/threads/x86_64.hpp"

namespace shoal::image::threads {

struct ProcessState {
  Dispositions dispositions;
  RegisterLayout layout;
  int barrier_registrations = 0;

  void record();
  // While there is one thread: with more, registering for barriers takes milliseconds. It returns
  // what this host lacks, or null, and leaves errno alone.
  const char* restore() const;
};

// How long a process has stood still.
class Gap {
 public:
  void begin();  // in the old process
  void land();   // in the new one
  std::chrono::nanoseconds on_this_host() const;
  // Two hosts' steady clocks have nothing in common. So their wall clocks say, but for no more than
  // the new process's age: a wrong clock does not count, nor the time that a checkpoint lay on
  // disk.
  std::chrono::nanoseconds across_hosts(ProcReader& proc) const;

 private:
  std::chrono::nanoseconds wall_at_begin_{};
  std::chrono::nanoseconds uptime_at_begin_{};
  std::chrono::nanoseconds uptime_at_landing_{};
};

}  // namespace shoal::image::threads
