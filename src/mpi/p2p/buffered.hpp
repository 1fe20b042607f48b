// The buffers that a program attaches for buffered sends. In each call `owner` is the communicator
// that the buffer serves, or null for the process's own.
#pragma once

#include "mpi/request/request.hpp"

namespace shoal::mpi {

struct AttachedMemory {
  void* base = nullptr;
  Count bytes = 0;
  bool automatic = false;  // MPI_BUFFER_AUTOMATIC; the other two then mean nothing
};

void attach_buffer(Instance& instance, Communicator* owner, AttachedMemory memory);
// Waits for the buffer's messages. With no buffer attached it gives null and 0 bytes, so
// MPI_Comm_free calls it for every communicator.
AttachedMemory detach_buffer(Instance& instance, Communicator* owner);
void flush_buffer(Instance& instance, Communicator* owner);
Ref<Request> iflush_buffer(Instance& instance, Communicator* owner);

}  // namespace shoal::mpi
