// The locks of one rank's part of a window. They lie in that rank's memory and move with it. Its
// server works them for distant origins, and origins that have the memory mapped do so themselves.
#pragma once

#include <sched.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <optional>

namespace shoal::mpi::rma {

enum class LockType : std::uint8_t { shared, exclusive };

class Guard {
 public:
  // The lock of MPI_Win_lock.
  bool try_lock(LockType type, int origin, bool passes_queue) {
    const bool is_exclusive = type == LockType::exclusive;
    const std::uint32_t in_the_way =
        (is_exclusive ? ~queued : exclusive) | (passes_queue ? 0 : queued);
    std::uint32_t word = lock_.load(std::memory_order_relaxed);
    while ((word & in_the_way) == 0) {
      // Pairs with unlock().
      if (lock_.compare_exchange_weak(word, word + (is_exclusive ? exclusive + origin : 1)))
        return true;
    }
    return false;
  }
  // Says whether some are queued. If so, the server must hear of it.
  bool unlock(LockType type) {
    // Only its holder changes the rank.
    const std::uint32_t share =
        type == LockType::exclusive ? lock_.load(std::memory_order_relaxed) & ~queued : 1;
    return (lock_.fetch_sub(share) & queued) != 0;
  }
  // The rank that has it alone, or -1 if it is shared; or nothing if it is free.
  std::optional<int> holder() const {
    const std::uint32_t word = lock_.load(std::memory_order_relaxed) & ~queued;
    if (word == 0) return std::nullopt;
    return word & exclusive ? static_cast<int>(word - exclusive) : -1;
  }
  void note_queue(bool some_wait) { some_wait ? lock_ |= queued : lock_ &= ~queued; }

  // Makes one accumulation atomic. Its holder has its own gate, and so cannot be paused or saved.
  class Accumulating {
   public:
    Accumulating(Guard& guard, int own_pid) : busy_(guard.accumulator_) {
      // Pairs with the destructor's store.
      for (int tries = 0, pid = 0;
           !busy_.compare_exchange_strong(pid, own_pid, std::memory_order_acquire);) {
        const bool is_long = tries == spins_before_yielding;
        is_long ? ::sched_yield() : ++tries;
        // One that was killed meanwhile would keep it for ever.
        if (!is_long || ::kill(pid, 0) == 0 || errno != ESRCH) pid = 0;
      }
    }
    Accumulating(const Accumulating&) = delete;
    ~Accumulating() { busy_.store(0, std::memory_order_release); }

   private:
    static constexpr int spins_before_yielding = 100;
    std::atomic<int>& busy_;
  };

 private:
  static constexpr std::uint32_t exclusive = 1U << 31;
  static constexpr std::uint32_t queued = 1U << 30;

  // Zeroed memory is a guard with nothing locked.
  // The two bits, and the count of sharers or the rank that has it alone.
  alignas(64) std::atomic<std::uint32_t> lock_ = 0;
  alignas(64) std::atomic<int> accumulator_ = 0;  // a process id
};

}  // namespace shoal::mpi::rma
