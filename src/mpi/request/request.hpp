// What an MPI_Request stands for. Point-to-point calls and collectives each derive their own.
#pragma once

#include "base/object.hpp"
#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

// An operation that is under way keeps a reference to its own request, so that the program may free
// its handle at any time.
class Request : public Object {
 public:
  enum class State : std::uint8_t { inactive, active, complete };

  State state() const { return state_; }
  bool is_persistent() const { return persistent_; }
  const Status& status() const { return status_; }
  // Whose error handler hears of a failure. May be null.
  Communicator* communicator() const { return communicator_.get(); }

  // MPI_Start and MPI_Cancel. Both throw unless overridden.
  virtual void start();
  virtual void cancel();

 protected:
  void complete(const Status& status) {
    status_ = status;
    state_ = State::complete;
  }

  Ref<Communicator> communicator_;
  Status status_;
  State state_ = State::active;
  bool persistent_ = false;
};

}  // namespace shoal::mpi
