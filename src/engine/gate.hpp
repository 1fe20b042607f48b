// The one lock over a rank's state: the engine and every MPI object.
//
// A thread of the program holds it for the length of an MPI call, and lets go on each spin of a
// wait and around the program's own callbacks. The control thread takes it over in between.
//
// With one thread in MPI at a time the lock is asymmetric: that thread uses plain loads and stores,
// and the control thread pays for the ordering with membarrier(2). Otherwise it is a futex lock.
#pragma once

#include <atomic>
#include <cstdint>

namespace shoal::engine {

class Gate {
 public:
  // The program's side.
  void enter() {
    if (asymmetric_.load(std::memory_order_relaxed)) [[likely]] {
      inside_.store(1, std::memory_order_relaxed);
      // Pairs with the membarrier in take_over(), which turns it into a full fence when it matters.
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (wanted_.load(std::memory_order_acquire) != 0) [[unlikely]]
        give_way();
    } else {
      lock();
    }
  }
  void leave() {
    if (asymmetric_.load(std::memory_order_relaxed)) [[likely]] {
      inside_.store(0, std::memory_order_release);  // pairs with the load in take_over()
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (wanted_.load(std::memory_order_relaxed) != 0) [[unlikely]]
        wake_control_thread();
    } else {
      unlock();
    }
  }
  // Whether another thread waits for the gate.
  bool contended() const { return wanted_.load(std::memory_order_relaxed) != 0; }

  // The control thread's side.
  void take_over();
  void hand_back();
  // Whether a thread of the program waits for hand_back().
  bool program_waits() const;

  // Promises that at most one thread of the program is in MPI at a time, or takes that back. The
  // caller holds the gate, and there is no control thread.
  void set_single_threaded(bool single);

 private:
  void give_way();
  void wake_control_thread();
  void lock();
  void unlock();

  std::atomic<bool> asymmetric_ = false;
  std::atomic<bool> giving_way_ = false;
  std::atomic<std::uint32_t> inside_ = 0;
  std::atomic<std::uint32_t> wanted_ = 0;
  std::atomic<std::uint32_t> mutex_ = 0;
};

// Holds the gate for a scope, on a thread of the program.
class Entered {
 public:
  explicit Entered(Gate& gate) : gate_(gate) { gate_.enter(); }
  Entered(const Entered&) = delete;
  ~Entered() { gate_.leave(); }

 private:
  Gate& gate_;
};

// Lets go of the gate for a scope, so that the program's code can run.
class Left {
 public:
  explicit Left(Gate& gate) : gate_(gate) { gate_.leave(); }
  Left(const Left&) = delete;
  ~Left() { gate_.enter(); }

 private:
  Gate& gate_;
};

}  // namespace shoal::engine
