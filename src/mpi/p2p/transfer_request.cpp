#include "mpi/p2p/transfer_request.hpp"

namespace shoal::mpi {

void TransferRequest::cancel() {
  if (state_ == State::active) communicator_->engine().cancel(transfer_);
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
