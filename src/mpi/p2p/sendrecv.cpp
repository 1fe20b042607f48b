// A send and a receive in one call. If the send goes at once, what is left is a plain receive.
#include <memory>

#include "mpi/p2p/p2p.hpp"
#include "mpi/p2p/route.hpp"
#include "mpi/p2p/state.hpp"

namespace shoal::mpi {
namespace {

struct Leg {
  Buffer buffer;
  int partner;
  int tag;
};

// The two transfers, and everything that they need while they are under way.
class Exchange {
 public:
  // The destination is not proc_null. With `replacing`, both legs name the same memory.
  Exchange(Leg out, const Leg& in, Communicator& communicator, bool replacing)
      : alive_(communicator, in.buffer),
        outgoing_type_(out.buffer.type),
        incoming_(in.buffer),
        destination_(out.partner),
        source_(in.partner) {
    if (replacing && source_ != proc_null) out.buffer = copy_of(out.buffer);
    const Route to = route_to(out.partner, out.tag, communicator);
    engine::Engine& engine = communicator.engine();
    if (source_ == proc_null) {
      receiving.status = proc_null_status;
    } else {
      const Route from = route_from(in.partner, in.tag, communicator);
      engine.receive(receiving, from.peer, from.envelope, in.buffer);
      heed_failures(receiving, from, communicator);
    }
    engine.send(sending, *to.peer, to.envelope, out.buffer);
  }

  bool done() const { return sending.done() && receiving.done(); }
  Status status() const {
    Status result = receiving.status;
    if (send_failed()) result.error = sending.status.error;
    return result;
  }
  std::string failure_cause() const {
    return send_failed() ? send_failure_cause(sending.status, destination_)
                         : receive_failure_cause(receiving.status, source_, incoming_.bytes());
  }

  engine::Transfer sending;
  engine::Transfer receiving;

 private:
  bool send_failed() const { return sending.status.error != ErrorClass::success; }
  Buffer copy_of(const Buffer& buffer) {
    copy_ = std::make_unique_for_overwrite<std::byte[]>(buffer.bytes());
    datatype::pack(buffer, 0, copy_.get(), buffer.bytes());
    return datatype::plain_bytes(copy_.get(), buffer.bytes());
  }

  const KeepAlive alive_;
  const Ref<const datatype::Datatype> outgoing_type_;
  const Buffer incoming_;
  const int destination_;
  const int source_;
  std::unique_ptr<std::byte[]> copy_;
};

class ExchangeRequest final : public Request, private engine::Observer {
 public:
  ExchangeRequest(const Leg& out, const Leg& in, Communicator& communicator, bool replacing)
      : exchange_(out, in, communicator, replacing) {
    communicator_ = &communicator;
    if (exchange_.done()) {
      complete(exchange_.status());
      return;
    }
    exchange_.sending.observer = exchange_.receiving.observer = this;
    under_way_ = this;
  }

  void cancel() override {
    for (engine::Transfer* transfer : {&exchange_.sending, &exchange_.receiving}) {
      if (!transfer->done()) communicator_->engine().cancel(*transfer);
    }
  }
  void let_go() override {
    if (exchange_.sending.done()) return;
    send_unattended_ = true;
    ++communicator_->instance().point_to_point->unattended_sends;
  }

 private:
  void transfer_done(engine::Transfer& transfer) override {
    if (&transfer == &exchange_.sending && send_unattended_) {
      --communicator_->instance().point_to_point->unattended_sends;
    }
    if (!exchange_.done()) return;
    complete(exchange_.status());
    under_way_ = nullptr;
  }
  std::string failure_cause() const override { return exchange_.failure_cause(); }

  Exchange exchange_;
  Ref<Request> under_way_;
  bool send_unattended_ = false;
};

void exchange(const Leg& out, const Leg& in, Communicator& communicator, bool replacing,
              Status& status) {
  engine::Engine& engine = communicator.engine();
  if (send_at_once(out.buffer, out.partner, out.tag, communicator)) {
    engine.flush();
    return receive(in.buffer, in.partner, in.tag, communicator, status);
  }
  const Exchange both(out, in, communicator, replacing);
  engine.wait_until([&] { return both.done(); });
  engine.flush();
  status = both.status();
  if (status.error != ErrorClass::success) throw Error(status.error, both.failure_cause());
}

Ref<Request> start_exchange(const Leg& out, const Leg& in, Communicator& communicator,
                            bool replacing) {
  if (send_at_once(out.buffer, out.partner, out.tag, communicator)) {
    return ireceive(in.buffer, in.partner, in.tag, communicator);
  }
  return make_ref<ExchangeRequest>(out, in, communicator, replacing);
}

}  // namespace

void sendrecv(const Buffer& outgoing, int destination, int send_tag, const Buffer& incoming,
              int source, int receive_tag, Communicator& communicator, Status& status) {
  exchange({outgoing, destination, send_tag}, {incoming, source, receive_tag}, communicator, false,
           status);
}

void sendrecv_replace(const Buffer& buffer, int destination, int send_tag, int source,
                      int receive_tag, Communicator& communicator, Status& status) {
  exchange({buffer, destination, send_tag}, {buffer, source, receive_tag}, communicator, true,
           status);
}

Ref<Request> isendrecv(const Buffer& outgoing, int destination, int send_tag,
                       const Buffer& incoming, int source, int receive_tag,
                       Communicator& communicator) {
  return start_exchange({outgoing, destination, send_tag}, {incoming, source, receive_tag},
                        communicator, false);
}

Ref<Request> isendrecv_replace(const Buffer& buffer, int destination, int send_tag, int source,
                               int receive_tag, Communicator& communicator) {
  return start_exchange({buffer, destination, send_tag}, {buffer, source, receive_tag},
                        communicator, true);
}

}  // namespace shoal::mpi
