#include "mpi/p2p/transfer_request.hpp"

namespace shoal::mpi {

void TransferRequest::cancel() {
  if (state_ != State::active) return;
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

std::string TransferRequest::failure_cause() const {
  return sending_ ? send_failure_cause(partner_)
                  : receive_failure_cause(status_, partner_, transfer_.buffer.bytes());
}

void PooledRequest::dispose() {
  if (linger()) return;
  this->~PooledRequest();
  SlotPool::give_back(this);
}

}  // namespace shoal::mpi
