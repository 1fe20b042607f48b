// The event loop of the coordinator and of a daemon. Everything here belongs to one thread.
//
// A callback never runs after its Timer or Descriptor is gone, and may itself destroy that object.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "base/fd.hpp"

namespace shoal::runtime {

using Callback = std::function<void()>;
using Clock = std::chrono::steady_clock;

class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Runs until stop(). An exception from a callback passes through.
  void run();
  void stop();
  // Catches these signals from now on, even if they were ignored or blocked.
  void on_signals(const std::vector<int>& numbers, std::function<void(int)> handler);

 private:
  friend class Timer;
  friend class Descriptor;
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

class Timer {
 public:
  explicit Timer(EventLoop& loop);
  ~Timer();

  // Replaces what was set before.
  void set(Clock::duration delay, Callback callback);
  void cancel();

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

// Owns a descriptor and makes it non-blocking, so it must not be one that another process shares.
class Descriptor {
 public:
  Descriptor(EventLoop& loop, Fd fd);
  ~Descriptor();

  int get() const;
  Fd release();
  // Each calls back once, also for an error or the end, and replaces a callback that still waits.
  void when_readable(Callback callback);
  void when_writable(Callback callback);

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

}  // namespace shoal::runtime
