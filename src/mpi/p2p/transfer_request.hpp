// The request of one send or one receive.
#pragma once

#include <new>

#include "mpi/p2p/route.hpp"
#include "mpi/p2p/state.hpp"
#include "mpi/request/request.hpp"

namespace shoal::mpi {

// It holds no reference to itself, which would cost every message two updates. Instead it outlives
// its last reference for as long as the transfer is under way.
class TransferRequest : public Request, private engine::Observer {
 public:
  // The partner is not proc_null. A persistent request may start again once it has ended.
  void start_send(const Buffer& buffer, int tag, engine::SendMode mode) {
    sending_ = true;
    const Route route = route_to(partner_, tag, *communicator_);
    communicator_->engine().send(transfer_, *route.peer, route.envelope, buffer, mode);
    follow();
  }
  void start_receive(const Buffer& buffer, int tag) {
    const Route route = route_from(partner_, tag, *communicator_);
    communicator_->engine().receive(transfer_, route.peer, route.envelope, buffer);
    follow_receive();
    heed_failures(transfer_, route, *communicator_);
  }
  void start_receive(const Buffer& buffer, engine::Message& claimed) {
    communicator_->engine().receive_claimed(transfer_, claimed, buffer);
    follow_receive();
  }

  void cancel() override;
  bool stays_held_up() override;

 protected:
  TransferRequest(Communicator& communicator, const Buffer& buffer, int partner)
      : type_(buffer.type), partner_(partner) {
    communicator_ = &communicator;
    state_ = State::inactive;
  }

  int partner() const { return partner_; }
  void dispose() override;
  // Whether the last reference has gone too early. If so, the transfer's end disposes again.
  bool linger() {
    if (!transfer_.done()) [[unlikely]]
      abandon();
    return state_ == State::active;
  }

 private:
  void follow() {
    if (transfer_.done()) return complete(transfer_.status);
    state_ = State::active;
    transfer_.observer = this;
  }
  void follow_receive() {
    follow();
    if (transfer_.stage == engine::Transfer::Stage::streaming) [[unlikely]]
      finish_if_local(transfer_.status.source);
  }
  // For a transfer that needs nothing more from the partner's program.
  void finish_if_local(int partner);
  void abandon();
  void transfer_done(engine::Transfer& transfer) override;
  bool bears_doubt(bool in_doubt) override;
  void go_on_waiting();
  std::string failure_cause() const override;

  Ref<const datatype::Datatype> type_;
  int partner_;
  bool sending_ = false;
  bool abandoned_ = false;
  engine::Transfer transfer_;
};

// For MPI_Isend and MPI_Irecv.
class PooledRequest final : public TransferRequest {
 public:
  static Ref<PooledRequest> make(Communicator& communicator, const Buffer& buffer, int partner) {
    void* slot = communicator.instance().point_to_point->request_pool.take();
    return new (slot) PooledRequest(communicator, buffer, partner);
  }

 private:
  using TransferRequest::TransferRequest;
  void dispose() override;
};

}  // namespace shoal::mpi
