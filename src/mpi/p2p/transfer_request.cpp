#include "mpi/p2p/transfer_request.hpp"

namespace shoal::mpi {

void TransferRequest::cancel() {
  if (transfer_.done()) return;
  go_on_waiting();
  communicator_->engine().cancel(transfer_);
  if (sending_) finish_if_local(partner_);
}

// Programs count on one test to show the end of what a process does with itself.
void TransferRequest::finish_if_local(int partner) {
  engine::Engine& engine = communicator_->engine();
  if (communicator_->remote_group()[partner] != engine.self()) return;
  const Ref<Request> alive = this;
  engine.wait_until([&] { return state_ != State::active; });
}

void TransferRequest::dispose() {
  if (!linger()) delete this;
}

void TransferRequest::abandon() {
  go_on_waiting();
  abandoned_ = true;
  if (sending_) ++communicator_->instance().point_to_point->unattended_sends;
}

void TransferRequest::transfer_done(engine::Transfer& transfer) {
  complete(transfer.status);
  if (!abandoned_) [[likely]]
    return;
  if (sending_) --communicator_->instance().point_to_point->unattended_sends;
  dispose();
}

bool TransferRequest::bears_doubt(bool in_doubt) {
  in_doubt && !abandoned_ ? complete({.error = ErrorClass::proc_failed_pending}) : go_on_waiting();
  return true;
}

void TransferRequest::go_on_waiting() {
  state_ = State::active;
  status_ = {};
}

bool TransferRequest::stays_held_up() {
  if (is_held_up() && transfer_.stage != engine::Transfer::Stage::posted) {
    communicator_->engine().wait(transfer_);
  }
  return is_held_up();
}

std::string TransferRequest::failure_cause() const {
  return sending_ ? send_failure_cause(status_, partner_)
                  : receive_failure_cause(status_, partner_, transfer_.buffer.bytes());
}

void PooledRequest::dispose() {
  if (linger()) return;
  this->~PooledRequest();
  SlotPool::give_back(this);
}

}  // namespace shoal::mpi
