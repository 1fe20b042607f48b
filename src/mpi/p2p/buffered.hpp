// The buffers that a program attaches for buffered sends. In each call `place` is the
// attached_buffer of a communicator, of a session or of the process.
#pragma once

#include "mpi/request/request.hpp"

namespace shoal::mpi {

struct AttachedMemory {
  void* base = nullptr;
  Count bytes = 0;
  bool automatic = false;  // MPI_BUFFER_AUTOMATIC; the other two then mean nothing
};

void attach_buffer(Instance& instance, Ref<Object>& place, AttachedMemory memory);
// Waits for the buffer's messages. With no buffer attached it gives null and 0 bytes, so
// MPI_Comm_free calls it for every communicator.
AttachedMemory detach_buffer(Instance& instance, Ref<Object>& place);
void flush_buffer(Instance& instance, Ref<Object>& place);
Ref<Request> iflush_buffer(Instance& instance, Ref<Object>& place);

}  // namespace shoal::mpi
