#include "mpi/request/request.hpp"

#include "mpi/p2p/state.hpp"

namespace shoal::mpi {

void Request::start() { fail(ErrorClass::request, "only a persistent request can be started"); }

void Request::cancel() { fail(ErrorClass::request, "this kind of request cannot be cancelled"); }

void Request::report(Status& status) {
  status = status_;
  if (status_.error != ErrorClass::success) throw Error(status_.error, failure_cause());
}

// One that has ended already may stand behind other handles too, so it keeps no watcher.
void Request::watch_with(std::unique_ptr<RequestWatcher> watcher) {
  if (state_ == State::complete && !persistent_) return watcher->after_end();
  watcher_ = std::move(watcher);
  needs_concluding_ = true;
}

std::string Request::failure_cause() const {
  switch (status_.error) {
    case ErrorClass::truncate: return "a message was longer than the buffer that received it";
    case ErrorClass::proc_failed: return "a rank that takes part has failed or left the job";
    case ErrorClass::revoked: return "the communicator is revoked";
    default: return "the request's operation failed";
  }
}

void Request::count_loss() const {
  if (communicator_) ++communicator_->instance().point_to_point->losses;
}

void start(Request& request) {
  if (request.is_persistent() && request.state() != Request::State::inactive) [[unlikely]]
    fail(ErrorClass::request, "the request is still active: wait for it before starting it again");
  if (request.watcher() && request.is_persistent()) [[unlikely]]
    request.watcher()->before_start();
  request.start();
}

}  // namespace shoal::mpi
