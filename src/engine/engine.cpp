#include "engine/engine.hpp"

#include "engine/core.hpp"

namespace shoal::engine {

Engine::Engine(Core& core) : core_(core), burst_(core.network.burst()) {}

ProcessId Engine::self() const { return core_.connector.self().id; }

Peer& Engine::find_peer(ProcessId id) {
  Peer& peer = core_.peer(id);
  recent_[id.index % recent_.size()] = {id, &peer};
  return peer;
}

bool Engine::try_send(Peer& to, Envelope envelope, const datatype::Buffer& buffer) {
  return core_.sender.try_send(to, envelope, buffer);
}

void Engine::send(Transfer& transfer, Peer& to, Envelope envelope, const datatype::Buffer& buffer,
                  SendMode mode) {
  core_.sender.send(transfer, to, envelope, buffer, mode);
}

void Engine::receive(Transfer& transfer, Peer* from, Envelope envelope,
                     const datatype::Buffer& buffer) {
  core_.receiver.receive(transfer, from, envelope, buffer);
}

void Engine::cancel(Transfer& transfer) {
  switch (transfer.stage) {
    case Transfer::Stage::posted: core_.receiver.cancel(transfer); break;
    case Transfer::Stage::queued:
    case Transfer::Stage::announced: core_.sender.cancel(transfer); break;
    default: return;
  }
  core_.write_soon();
}

std::optional<Status> Engine::probe(Peer* from, Envelope envelope) {
  return core_.receiver.probe(from, envelope);
}

Message& Engine::claim(Envelope envelope) { return core_.receiver.claim(envelope); }

void Engine::receive_claimed(Transfer& transfer, Message& message, const datatype::Buffer& buffer) {
  core_.receiver.receive_claimed(transfer, message, buffer);
}

void Engine::flush_burst() { core_.network.flush(); }
void Engine::advance() { core_.waiter.advance(); }
void Engine::give_way() { core_.waiter.give_way(); }
void Engine::wait_step(Lull& lull) { core_.waiter.wait_step(lull); }
void Engine::notify() { core_.waiter.wake_sleepers(); }
void Engine::defer(ProgramTask& task) { core_.waiter.defer(task); }

}  // namespace shoal::engine
