// glibc caches each thread's id, and writes it into the locks that the thread holds. So a thread
// keeps that id for life, though the kernel gives it another in each new process.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>

namespace shoal::shim {

struct ThreadIdentity {
  int* cached_id = nullptr;  // null if glibc's id is the real one
  int real_id = 0;
  std::int64_t cpu_offset = 0;
  std::int64_t cpu_when_parked = 0;
};
inline constinit thread_local ThreadIdentity this_thread;

struct KnownThread {
  int cached_id = 0;
  int real_id = 0;
  std::int64_t cpu_offset = 0;
};
KnownThread thread_with_cached_id(int id);
bool has_moved_threads();

// For a thread whose `real_id` others will read, though it has not moved.
void note_real_id();

// In the new process: on each thread, then once for all.
void note_new_id(int* cached_id);
void list_moved_threads(const pthread_t* threads, std::size_t count);
// In a child, whose one thread has its real id.
void forget_moved_threads();

}  // namespace shoal::shim
