// Signals as the kernel has them, without the two that glibc hides. errno is left alone.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <memory_resource>
#include <vector>

namespace shoal::image::threads {

// glibc's SIGSETXID, which it lets no program block or handle.
inline constexpr int park_signal = 33;

using SignalSet = std::uint64_t;
inline constexpr SignalSet all_signals = ~SignalSet{0};
constexpr SignalSet only(int signal) { return SignalSet{1} << (signal - 1); }

// Returns the mask that the thread had.
SignalSet set_mask(SignalSet mask);
// For this thread or its process, of those that it blocks.
SignalSet pending_signals();

struct Disposition {
  void (*handler)(int, siginfo_t*, void*) = nullptr;
  unsigned long flags = 0;
  void (*restorer)() = nullptr;
  SignalSet mask = 0;

  static Disposition of(int signal);
  void apply_to(int signal) const;
  bool has_handler() const { return reinterpret_cast<std::uintptr_t>(handler) > 1; }
};

class Dispositions {
 public:
  void record();
  void restore() const;

 private:
  std::array<Disposition, 64> all_{};
};

// A copy of the signals that wait for one thread, or for the process. The kernel lets a thread read
// and forge only its own, so that thread makes these calls, with all signals blocked.
class SignalQueue {
 public:
  enum class Owner { thread, process };

  SignalQueue(Owner owner, std::pmr::memory_resource* memory) : owner_(owner), signals_(memory) {}

  // Takes one of `set` from the kernel, which gives the thread's own before its process's.
  bool take_one(SignalSet set);
  void put_back() const;
  void clear() { signals_.clear(); }
  bool empty() const { return signals_.empty(); }

 private:
  Owner owner_;
  std::pmr::vector<siginfo_t> signals_;
};

// What the signals that a thread is about to handle do to a call that it waits in.
enum class Interruption { none, unless_restartable, always };
// Makes sure that this thread, and no other, handles the waiting signals that `mask` lets through.
Interruption claim_signals(SignalSet mask);

}  // namespace shoal::image::threads
