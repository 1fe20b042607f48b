#include "mpi/p2p/p2p.hpp"

#include "mpi/p2p/send_buffer.hpp"
#include "mpi/p2p/transfer_request.hpp"

namespace shoal::mpi {
namespace {

engine::SendMode mode_of(SendKind kind) {
  return kind == SendKind::synchronous ? engine::SendMode::synchronous : engine::SendMode::standard;
}

class PersistentSend final : public TransferRequest {
 public:
  PersistentSend(const Buffer& buffer, int destination, int tag, Communicator& communicator,
                 SendKind kind)
      : TransferRequest(communicator, buffer, destination),
        buffer_(buffer),
        tag_(tag),
        kind_(kind) {
    persistent_ = true;
  }

  void start() override {
    if (detail::needs_no_transfer(buffer_, partner(), tag_, *communicator_, kind_))
      return complete({});
    start_send(buffer_, tag_, mode_of(kind_));
  }

 private:
  const Buffer buffer_;
  const int tag_;
  const SendKind kind_;
};

class PersistentReceive final : public TransferRequest {
 public:
  PersistentReceive(const Buffer& buffer, int source, int tag, Communicator& communicator)
      : TransferRequest(communicator, buffer, source), buffer_(buffer), tag_(tag) {
    persistent_ = true;
  }

  void start() override {
    if (partner() == proc_null) return complete(proc_null_status);
    start_receive(buffer_, tag_);
  }

 private:
  const Buffer buffer_;
  const int tag_;
};

}  // namespace

void detail::send_and_wait(const Buffer& buffer, int destination, int tag,
                           Communicator& communicator, SendKind kind) {
  if (kind == SendKind::buffered) {
    buffered_send(buffer, destination, tag, communicator);
    return;
  }
  const KeepAlive alive(communicator, buffer);
  const Route route = route_to(destination, tag, communicator);
  engine::Engine& engine = communicator.engine();
  engine::Transfer transfer;
  engine.send(transfer, *route.peer, route.envelope, buffer, mode_of(kind));
  engine.wait(transfer);
  check_sent(transfer.status, destination);
}

Ref<Request> detail::start_send(const Buffer& buffer, int destination, int tag,
                                Communicator& communicator, SendKind kind) {
  if (kind == SendKind::buffered) return buffered_isend(buffer, destination, tag, communicator);
  Ref<PooledRequest> request = PooledRequest::make(communicator, buffer, destination);
  request->start_send(buffer, tag, mode_of(kind));
  return request;
}

Ref<Request> send_init(const Buffer& buffer, int destination, int tag, Communicator& communicator,
                       SendKind kind) {
  if (kind == SendKind::buffered) return buffered_send_init(buffer, destination, tag, communicator);
  return make_ref<PersistentSend>(buffer, destination, tag, communicator, kind);
}

void detail::wait_and_receive(const Buffer& buffer, int source, int tag, Communicator& communicator,
                              Status& status) {
  const KeepAlive alive(communicator, buffer);
  const Route route = route_from(source, tag, communicator);
  engine::Engine& engine = communicator.engine();
  engine::Transfer transfer;
  engine.receive(transfer, route.peer, route.envelope, buffer);
  heed_failures(transfer, route, communicator);
  engine.wait(transfer);
  status = transfer.status;
  check_received(status, source, buffer);
}

[[gnu::flatten]] Ref<Request> ireceive(const Buffer& buffer, int source, int tag,
                                       Communicator& communicator) {
  if (source == proc_null) [[unlikely]]
    return communicator.instance().point_to_point->received_from_nobody;
  Ref<PooledRequest> request = PooledRequest::make(communicator, buffer, source);
  request->start_receive(buffer, tag);
  return request;
}

Ref<Request> receive_init(const Buffer& buffer, int source, int tag, Communicator& communicator) {
  return make_ref<PersistentReceive>(buffer, source, tag, communicator);
}

}  // namespace shoal::mpi
