// The locks of one rank's part of a window. They lie in that rank's memory and move with it. Its
// server works them for distant origins, and origins that have the memory mapped do so themselves.
#pragma once

#include <sched.h>

#include <atomic>
#include <cstdint>

namespace shoal::mpi::rma {

enum class LockType : std::uint8_t { shared, exclusive };

class Guard {
 public:
  // The lock of MPI_Win_lock.
  bool try_lock(LockType type, bool passes_queue) {
    const bool is_exclusive = type == LockType::exclusive;
    const std::uint32_t in_the_way =
        (is_exclusive ? ~queued : exclusive) | (passes_queue ? 0 : queued);
    std::uint32_t word = lock_.load(std::memory_order_relaxed);
    while ((word & in_the_way) == 0) {
      // Pairs with unlock().
      if (lock_.compare_exchange_weak(word, word + (is_exclusive ? exclusive : 1))) return true;
    }
    return false;
  }
  // Says whether some are queued. If so, the server must hear of it.
  bool unlock(LockType type) {
    return (lock_.fetch_sub(type == LockType::exclusive ? exclusive : 1) & queued) != 0;
  }
  void note_queue(bool some_wait) { some_wait ? lock_ |= queued : lock_ &= ~queued; }

  // Makes one accumulation atomic. Its holder has its own gate, and so cannot be paused or saved.
  class Accumulating {
   public:
    explicit Accumulating(Guard& guard) : busy_(guard.accumulating_) {
      // Pairs with the destructor's store.
      for (int tries = 0; busy_.exchange(true, std::memory_order_acquire); ++tries) {
        if (tries > spins_before_yielding) ::sched_yield();
      }
    }
    Accumulating(const Accumulating&) = delete;
    ~Accumulating() { busy_.store(false, std::memory_order_release); }

   private:
    static constexpr int spins_before_yielding = 100;
    std::atomic<bool>& busy_;
  };

 private:
  static constexpr std::uint32_t exclusive = 1U << 31;
  static constexpr std::uint32_t queued = 1U << 30;

  // Zeroed memory is a guard with nothing locked.
  alignas(64) std::atomic<std::uint32_t> lock_ = 0;  // the two bits, and the count of sharers
  alignas(64) std::atomic<bool> accumulating_ = false;
};

}  // namespace shoal::mpi::rma
