#include "mpi/p2p/probe.hpp"

#include "mpi/p2p/transfer_request.hpp"

namespace shoal::mpi {
namespace {

// One look, with no progress. What it finds stays there until the gate is let go.
bool look(int source, int tag, Communicator& communicator, Status& status) {
  if (source == proc_null) {
    status = proc_null_status;
    return true;
  }
  const Route route = route_from(source, tag, communicator);
  const std::optional<Status> found = communicator.engine().probe(route.peer, route.envelope);
  if (!found && (route.peer || communicator.wildcard_error() == ErrorClass::success)) return false;
  status = found.value_or(Status{.error = communicator.wildcard_error()});
  check_received(status, source, {});
  return true;
}

// The found message is the first with its own source and tag, too.
Ref<MatchedMessage> claim(const Status& found, Communicator& communicator) {
  if (found.source == proc_null) return nullptr;
  return make_ref<MatchedMessage>(communicator,
                                  route_from(found.source, found.tag, communicator).envelope);
}

}  // namespace

engine::Message& MatchedMessage::take() {
  if (!message_) fail(ErrorClass::request, "the matched message has already been received");
  return *std::exchange(message_, nullptr);
}

void probe(int source, int tag, Communicator& communicator, Status& status) {
  const KeepAlive alive(communicator, {});
  communicator.engine().wait_until([&] { return look(source, tag, communicator, status); });
}

bool iprobe(int source, int tag, Communicator& communicator, Status& status) {
  if (look(source, tag, communicator, status)) return true;
  const KeepAlive alive(communicator, {});
  communicator.engine().poll();
  return look(source, tag, communicator, status);
}

Ref<MatchedMessage> mprobe(int source, int tag, Communicator& communicator, Status& status) {
  const KeepAlive alive(communicator, {});
  probe(source, tag, communicator, status);
  return claim(status, communicator);
}

bool improbe(int source, int tag, Communicator& communicator, Ref<MatchedMessage>& message,
             Status& status) {
  const KeepAlive alive(communicator, {});
  if (!iprobe(source, tag, communicator, status)) return false;
  message = claim(status, communicator);
  return true;
}

void mreceive(const Buffer& buffer, MatchedMessage* message, Status& status) {
  if (!message) {
    status = proc_null_status;
    return;
  }
  const KeepAlive alive(message->communicator(), buffer);
  engine::Engine& engine = alive.communicator->engine();
  engine::Transfer transfer;
  engine.receive_claimed(transfer, message->take(), buffer);
  engine.wait(transfer);
  status = transfer.status;
  check_received(status, any_source, buffer);
}

Ref<Request> imreceive(Instance& instance, const Buffer& buffer, MatchedMessage* message) {
  if (!message) return instance.point_to_point->received_from_nobody;
  Ref<PooledRequest> request = PooledRequest::make(message->communicator(), buffer, any_source);
  request->start_receive(buffer, message->take());
  return request;
}

}  // namespace shoal::mpi
