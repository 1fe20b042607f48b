// Partitioned communication. `partition` is the first one's buffer, and the others follow it.
#pragma once

#include <span>

#include "mpi/request/request.hpp"

namespace shoal::mpi {

Ref<Request> partitioned_send_init(const Buffer& partition, int partitions, int destination,
                                   int tag, Communicator& comm);
Ref<Request> partitioned_receive_init(const Buffer& partition, int partitions, int source, int tag,
                                      Communicator& comm);

// MPI_Pready and its kin. `last` is included.
void mark_ready(Request& request, int first, int last);
void mark_ready(Request& request, std::span<const int> partitions);
// MPI_Parrived.
bool has_arrived(Request& request, int partition);

}  // namespace shoal::mpi
