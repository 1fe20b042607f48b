// The threads of a process, with all that the kernel keeps for them and for signals and timers.
// Nothing here allocates or throws, but the constructor and look_for_obstacles().
#pragma once

#include <memory>

#include "image/parked.hpp"

namespace shoal::image {

// Where the restorer goes when memory is back: with all signals blocked, it sets the stack pointer
// and the thread pointer, and calls `entry(argument)`, which does not return.
struct Landing {
  void (*entry)(void* argument) = nullptr;
  void* argument = nullptr;
  void* stack_top = nullptr;
  void* thread_pointer = nullptr;
};

class Threads {
 public:
  Threads();
  ~Threads();

  // While they run.
  static void look_for_obstacles(Obstacles& obstacles);

  // Stops every other thread and records it, in memory that is part of the image. On failure they
  // all run again.
  bool park(Obstacles& obstacles);

  // Calls `save` and returns `same_process`; `save` must not change the caller's frames. In a
  // process that is rebuilt from what `save` wrote, it returns again: on the calling thread's
  // successor, with every other thread made anew and parked.
  enum class Return { same_process, new_process, new_process_failed };
  Return with_landing(void (*save)(const Landing& landing, void* context), void* context,
                      Obstacles& obstacles);

  // In a new process, clocks, timers and pending signals also go on from here.
  void unpark();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace shoal::image
