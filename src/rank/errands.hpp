// A thread for work that must not hold up the control thread. It starts when it is first needed.
#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/fd.hpp"

namespace shoal::rank {

// Wakes the control thread. Any thread may ring it.
class Bell {
 public:
  Bell();

  int descriptor() const { return event_.get(); }
  void ring() const;
  void silence() const;

 private:
  Fd event_;
};

// A thread that takes none of the program's signals.
std::thread start_thread(const char* name, std::function<void()> body);

class Errands {
 public:
  using Task = std::function<void()>;

  Errands(const char* thread_name, std::shared_ptr<const Bell> bell);
  Errands(const Errands&) = delete;
  // It does not wait for an errand that is still running, which must so own all that it uses.
  ~Errands();

  // Errands run in order. After each the bell rings, and collect() runs its `then`.
  void add(Task errand, Task then);
  void collect();

 private:
  struct Shared;
  static void run(Shared& shared);

  const char* thread_name_;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace shoal::rank
