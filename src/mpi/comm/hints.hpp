// A communicator's info hints. Unknown keys and values are ignored, as the standard asks.
#pragma once

#include "mpi/comm/communicator.hpp"
#include "mpi/info/info.hpp"

namespace shoal::mpi {

// Null stands for MPI_INFO_NULL, here and wherever the core takes a pointer to an Info.
void set_hints(Communicator& comm, const Info* info);
Ref<Info> get_hints(const Communicator& comm);

}  // namespace shoal::mpi
