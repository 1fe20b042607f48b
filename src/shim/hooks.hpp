// How the code that saves a process (image/threads) tells the shim about it. Both are always of one
// build. No hook takes a lock, allocates or changes errno.
#pragma once

#include <pthread.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace shoal::shim {

struct SystemCall {
  static constexpr long unknown = -1;

  long number = unknown;
  std::array<long, 6> arguments{};
};

// The shim sends one to a thread, as the value of `errand_signal`, to have it make a system call.
struct Errand;
inline constexpr int errand_signal = 33;
inline constexpr int errand_mark = -1;  // in si_errno

struct Hooks {
  // In the old process.
  void (*thread_parks)();
  void (*process_parks)();

  // In the new process. `cached_id` is where glibc keeps the thread's id, which stays as it was.
  void (*thread_arrives)(int* cached_id);
  // When all have arrived.
  void (*process_arrives)(const pthread_t* threads, std::size_t count);
  // Makes the steady clocks read `gap` more than they did at process_parks().
  void (*set_clocks)(std::int64_t gap_nanoseconds);

  // In either, on a thread that is about to go on. It brings the time limit of the thread's wait up
  // to date. `call` is the one that will be made again, if any; it fills in a number that it knows.
  void (*thread_resumes)(SystemCall* call);

  void (*run_errand)(Errand* errand);
};

// The shim exports its Hooks under this name.
inline constexpr const char* hooks_symbol = "shoal_shim_hooks";

}  // namespace shoal::shim
