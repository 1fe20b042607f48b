// The calls of a program that can change its number of ranks. See docs/shoal-h.md.
#pragma once

#include "base/object.hpp"
#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

// The last work of MPI_Init in a rank that a resize has started.
void prepare_to_join(Instance& instance, ProcessId root);

// Shoal_Resize_init: the working communicator, or null in a rank that is joining.
Ref<Communicator> become_malleable(Instance& instance, int least, int most);

// Shoal_Resize_poll: the new number of ranks, or 0.
int poll_for_resize(Communicator& work);

struct Resized {
  Ref<Communicator> work;  // null in a rank that is leaving
  Ref<Communicator> both;
};

// Shoal_Resize. `work` is null in a rank that is joining. The caller frees it.
Resized resize(Instance& instance, Communicator* work);

}  // namespace shoal::mpi
