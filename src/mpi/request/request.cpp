#include "mpi/request/request.hpp"

#include "mpi/p2p/state.hpp"

namespace shoal::mpi {

void Request::start() { fail(ErrorClass::request, "only a persistent request can be started"); }

void Request::cancel() { fail(ErrorClass::request, "this kind of request cannot be cancelled"); }

void Request::report(Status& status) {
  status = status_;
  if (status_.error != ErrorClass::success) throw Error(status_.error, failure_cause());
}

std::string Request::failure_cause() const {
  switch (status_.error) {
    case ErrorClass::truncate: return "a message was longer than the buffer that received it";
    case ErrorClass::proc_failed: return "a rank that takes part has failed or left the job";
    default: return "the request's operation failed";
  }
}

void Request::count_loss() const {
  if (communicator_) ++communicator_->instance().point_to_point->losses;
}

void start(Request& request) {
  if (request.is_persistent() && request.state() != Request::State::inactive) [[unlikely]]
    fail(ErrorClass::request, "the request is still active: wait for it before starting it again");
  request.start();
}

}  // namespace shoal::mpi
