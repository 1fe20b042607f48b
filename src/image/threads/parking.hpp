// The side of a thread that is parked: it waits in a signal handler, with all signals blocked, and
// does what the thread that parked it orders. One thread parks the others at a time.
#pragma once

#include <ucontext.h>

#include <atomic>
#include <chrono>
#include <cstdint>

#include "image/threads/interrupted_call.hpp"
#include "image/threads/signals.hpp"
#include "image/threads/thread_state.hpp"

namespace shoal::image::threads {

struct Thread {
  enum Stage : std::uint32_t { expected, in_vdso, parked, has_task, released, ended };

  Thread(int thread_id, std::pmr::memory_resource* memory)
      : id(thread_id), signals(SignalQueue::Owner::thread, memory) {}

  // From the thread that parks the others.

  // Returns 0, or minus an error's number.
  long ask_to_park();
  bool wait_until_parked(std::chrono::nanoseconds limit) const;
  // Has the thread call `task`, and waits. Its stack may be small.
  void run(void (*task)(Thread& thread, void* context), void* context);
  void release();

  // Whatever the thread wrote before it stored `parked` may be read.
  std::atomic<std::uint32_t> stage = expected;
  int id;
  int new_id = 0;  // its successor's
  // Another kernel's vdso is other code, so a thread that is in it asks to be signalled again.
  int vdso_excuses_left = 30;
  long error = 0;  // from recording or restoring `state`
  ThreadState state;
  SignalQueue signals;
  SeenCall seen;
  ucontext_t* frame = nullptr;
  void (*task)(Thread&, void*) = nullptr;
  void* task_context = nullptr;
};

// Threads park only between these two; a signal that comes later is ignored.
void open_parking(const shim::Hooks* shim);
void close_parking(std::chrono::nanoseconds time_parked);
// Waits until at most `count` threads are in the handler. The others are done with their records.
void wait_until_at_most_parked(std::uint32_t count);

// In a new process, before any successor() starts.
void set_register_layouts(const RegisterLayout& before, const RegisterLayout& now);
// Runs on a new thread, below the frame of the Thread at `argument`, and takes that one's place.
[[noreturn]] void successor(void* argument);

}  // namespace shoal::image::threads
