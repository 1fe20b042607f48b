// What the point-to-point calls and the requests of one process share.
#pragma once

#include <cstdint>

#include "base/object.hpp"
#include "mpi/instance.hpp"
#include "mpi/request/bookmarks.hpp"
#include "mpi/request/slot_pool.hpp"

namespace shoal::mpi {

class Request;

// One that is complete from the start.
Ref<Request> finished_request(const Status& status);

class PointToPointState {
 public:
  // Uses only the instance's engine, so it may be made first.
  explicit PointToPointState(Instance& instance);
  ~PointToPointState();

  // For MPI_Finalize, after the delete callbacks: waits for buffered and for freed sends.
  void finalize();

  // Complete from the start, and shared by all who need no more than that.
  const Ref<Request> sent_at_once;
  const Ref<Request> received_from_nobody;

  SlotPool request_pool;
  Bookmarks bookmarks;
  // Sends under way that the program cannot wait for: buffered ones, and those of freed requests.
  std::int64_t unattended_sends = 0;
  // Requests that have ended because a peer was lost, or for a revoke.
  std::uint64_t losses = 0;
  std::uint32_t partitioned_sends = 0;  // ever made
  // The process's SendBuffer, which serves the communicators that have none.
  Ref<Object> attached_buffer;

 private:
  engine::Engine& engine_;
};

}  // namespace shoal::mpi
