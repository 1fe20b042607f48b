// All windows of a process, as a move or a failure sees them.
#pragma once

#include "base/list.hpp"

namespace shoal::mpi {

namespace rma {
class Window;
}

class Windows {
 public:
  ~Windows();

  void add(rma::Window& window);
  bool any() const { return !all_.empty(); }
  // Unmaps the memory that was borrowed from other ranks, so that no image holds it.
  void return_loans();
  // After the communicators have heard of it.
  void note_loss();

  // The windows whose memory the program shares with other ranks. They keep it from being saved.
  int shared_with_others = 0;
  // Those that hold a descriptor, in order to lend their memory.
  int lending = 0;

 private:
  List<rma::Window, rma::Window> all_;
};

}  // namespace shoal::mpi
