// Where the kernel believes a process's heap, stack, arguments and environment to be. brk(2) and
// /proc go by it. Nothing here allocates or throws.
#pragma once

#include <sys/prctl.h>

#include "image/parked.hpp"

namespace shoal::image {

class Landmarks {
 public:
  bool record(Obstacles& obstacles);
  bool restore(Obstacles& obstacles);

 private:
  prctl_mm_map map_{};
  std::array<__u64, 128> auxiliary_vector_{};
};

}  // namespace shoal::image
