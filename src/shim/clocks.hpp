// The program's clocks: the host's, plus offsets that make them go on from where they stood on the
// last host. Offsets change only while all other threads are parked.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

namespace shoal::shim {

inline constexpr std::int64_t nanoseconds_in_second = 1'000'000'000;

// Counts the changes of the offsets; 0 in a process that never moved.
inline constinit std::atomic<unsigned> epoch = 0;

// A thread may be parked and moved anywhere in `work`, which is then done again.
template <class Work>
void within_one_epoch(Work work) {
  unsigned before = 0;
  do {
    before = epoch;
    work();
    std::atomic_signal_fence(std::memory_order_seq_cst);
  } while (before != epoch);
}

inline bool is_valid(const timespec& time) {
  return time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < nanoseconds_in_second;
}

// These stay between zero and the last time that there is.
timespec sum(timespec time, timespec span);
timespec difference(timespec later, timespec earlier);

// It is not checked: for clocks that every host has.
timespec now(clockid_t clock);
// What the host's clock reads when the program's reads `time`.
timespec on_host(clockid_t clock, timespec time);
// A thread's CPU-time clock is named by the id that glibc has cached.
clockid_t host_clock_id(clockid_t clock);

void note_process_clocks();
void note_thread_clock();
void set_clocks(std::int64_t gap_nanoseconds);
void set_thread_clock();
// A child's CPU time starts at zero.
void forget_cpu_time();

}  // namespace shoal::shim
