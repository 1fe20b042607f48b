// What the kernel keeps for one thread, beside its registers and signals. errno is left alone.
#pragma once

#include <array>
#include <csignal>
#include <cstddef>

#include "image/threads/x86_64.hpp"

namespace shoal::image::threads {

struct ThreadState {
  SegmentBases bases;
  // The kernel clears this word when the thread ends. In glibc it holds the thread's id.
  int* cached_id = nullptr;
  void* robust_list = nullptr;
  std::size_t robust_list_bytes = 0;
  bool has_rseq = false;
  long timer_slack = 0;
  long policy = 0;
  long niceness = 0;
  std::array<char, 16> name{};

  // Both are about the calling thread. They return 0, or minus an error's number.
  long record();
  long restore() const;
};

}  // namespace shoal::image::threads
