// A thread for calls that may block for ever, one at a time, beside an event loop.
//
// mpiexec shares its standard descriptors with the shell, so it must not make them non-blocking.
#pragma once

#include <optional>

#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

class Worker {
 public:
  explicit Worker(EventLoop& loop) : loop_(loop) {}
  // Does not wait for a task that is still running, so a task must own all that it uses.
  ~Worker();

  // Runs `task` on the thread, with all signals blocked, and then `then` on the loop.
  void run(Callback task, Callback then);
  bool busy() const { return busy_; }

 private:
  struct Shared;
  void start_thread();

  EventLoop& loop_;
  std::shared_ptr<Shared> shared_;
  std::optional<Descriptor> finished_;
  bool busy_ = false;
};

}  // namespace shoal::runtime
