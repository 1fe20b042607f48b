#include "engine/gate.hpp"

#include <linux/membarrier.h>

#include "base/futex.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): ThreadSanitizer's names
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void* lock);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_release(void* lock);
// NOLINTEND(bugprone-reserved-identifier)

namespace shoal::engine {
namespace {

enum : std::uint32_t { unlocked, locked, locked_with_waiters };

bool membarrier(int command) { return ::syscall(SYS_membarrier, command, 0, 0) == 0; }

// A program's ThreadSanitizer sees this library's system calls but not its atomics, and would
// report races among the former. So it is told of the futex lock, and the gate stays one.
bool must_tell_sanitizer() {
#ifdef __SANITIZE_THREAD__
  return false;
#else
  return __tsan_acquire != nullptr;
#endif
}

}  // namespace

void Gate::take_over() {
  if (!asymmetric_.load(std::memory_order_relaxed)) return lock();
  wanted_.store(1);
  // After this, the program's thread has either made `inside_` visible or will see `wanted_`.
  membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  while (inside_.load(std::memory_order_acquire) != 0) futex_wait(inside_, 1);
}

void Gate::hand_back() {
  if (!asymmetric_.load(std::memory_order_relaxed)) return unlock();
  wanted_.store(0);  // pairs with the loads in enter() and give_way()
  if (giving_way_.load()) futex_wake(wanted_);
}

bool Gate::program_waits() const {
  return asymmetric_.load(std::memory_order_relaxed) ? giving_way_.load(std::memory_order_relaxed)
                                                     : contended();
}

void Gate::give_way() {
  giving_way_.store(true);
  do {
    inside_.store(0);
    wake_control_thread();
    while (wanted_.load() != 0) futex_wait(wanted_, 1);
    inside_.store(1);
  } while (wanted_.load() != 0);
  giving_way_.store(false);
}

void Gate::wake_control_thread() { futex_wake(inside_); }

void Gate::lock() {
  std::uint32_t expected = unlocked;
  if (!mutex_.compare_exchange_strong(expected, locked, std::memory_order_acquire)) {
    wanted_.fetch_add(1, std::memory_order_relaxed);
    while (mutex_.exchange(locked_with_waiters, std::memory_order_acquire) != unlocked) {
      futex_wait(mutex_, locked_with_waiters);
    }
    wanted_.fetch_sub(1, std::memory_order_relaxed);
  }
  if (must_tell_sanitizer()) __tsan_acquire(this);
}

void Gate::unlock() {
  if (must_tell_sanitizer()) __tsan_release(this);
  if (mutex_.exchange(unlocked, std::memory_order_release) == locked_with_waiters) {
    futex_wake(mutex_, 1);
  }
}

// Where the kernel or a sandbox lacks membarrier, the gate stays a futex lock.
void Gate::set_single_threaded(bool single) {
  if (single == asymmetric_.load()) return;
  if (!single) {
    lock();
    asymmetric_.store(false);
  } else if (!must_tell_sanitizer() && membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)) {
    inside_.store(1);
    asymmetric_.store(true);
    unlock();
  }
}

}  // namespace shoal::engine
