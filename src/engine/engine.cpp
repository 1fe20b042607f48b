#include "engine/engine.hpp"

#include "engine/core.hpp"
#include "engine/gate.hpp"

namespace shoal::engine {

Engine::Engine(Core& core) : core_(core), burst_(core.network.burst()) {}

ProcessId Engine::self() const { return core_.connector.self().id; }

control::Standing Engine::standing() { return core_.standing(); }

Peer& Engine::find_peer(ProcessId id) {
  Peer& peer = core_.peer(id);
  recent_[id.index % recent_.size()] = {id, &peer};
  return peer;
}

Peer& Engine::hold(ProcessId id) {
  Peer& held = peer(id);
  ++held.holders;
  return held;
}

void Engine::let_go(Peer& peer) { --peer.holders; }

void Engine::forget_idle_peers() {
  recent_ = {};
  core_.forget_idle_peers();
}

void Engine::part_from(ProcessId id) {
  if (!core_.knows(id) || core_.peer(id).holders > 0) return;
  core_.connector.detach(core_.peer(id));
  core_.write_soon();
}

bool Engine::is_gone(const Peer& peer) { return peer.link.is_gone(); }

std::uint64_t Engine::shared_attachment(const Peer& peer) {
  return peer.link.state == Link::State::attached ? peer.link.shared_attachment : 0;
}

bool Engine::is_busy_with(Peer& peer, ContextId send_context, ContextId receive_context) {
  for (List<Transfer>* sends : {&peer.out.queued, &peer.out.announced, &peer.out.streaming}) {
    for (const Transfer& transfer : *sends) {
      if (transfer.envelope.context == send_context) return true;
    }
  }
  return core_.receiver.is_receiving(peer, receive_context);
}

void Engine::send(Transfer& transfer, Peer& to, Envelope envelope, const datatype::Buffer& buffer,
                  SendMode mode) {
  core_.sender.send(transfer, to, envelope, buffer, mode);
}

void Engine::start_receive(Transfer& transfer) { core_.receiver.receive(transfer); }

void Engine::receive_into(Transfer& transfer, Peer& from, Envelope envelope, Sink& sink,
                          Count bytes) {
  transfer.peer = &from;
  transfer.envelope = envelope;
  transfer.buffer = datatype::plain_bytes(nullptr, bytes);
  transfer.sink = &sink;
  start_receive(transfer);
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

void Engine::listen_for_news(NewsListener* listener) { core_.news.listener = listener; }

void Engine::send_note(ProcessId to, std::span<const std::uint8_t> note) {
  core_.news.send_note(peer(to), note);
  core_.write_soon();
}

std::vector<ProcessId> Engine::lost_peers() {
  std::vector<ProcessId> lost;
  core_.for_each_peer([&](const Peer& record) {
    if (record.link.state == Link::State::lost) lost.push_back(record.id);
  });
  return lost;
}

bool Engine::has_finalized(ProcessId id) {
  return core_.knows(id) && core_.peer(id).link.state == Link::State::finalized;
}

Peer& Engine::nobody() { return core_.nobody; }

void Engine::interrupt(Transfer& receive, ErrorClass error) {
  core_.receiver.interrupt(receive, error);
  core_.write_soon();
}

void Engine::doubt_wildcards(ContextId context, bool in_doubt) {
  core_.receiver.doubt_wildcards(context, in_doubt);
  notify();
}

void Engine::close(ContextRange contexts) {
  core_.receiver.close(contexts);
  core_.write_soon();
  notify();
}

void Engine::take_back(Peer& to, ContextRange contexts) { core_.sender.take_back(to, contexts); }

void Engine::flush_burst() { core_.network.flush(); }
void Engine::advance() { core_.waiter.advance(); }
void Engine::give_way() { core_.waiter.give_way(); }
void Engine::wait_step(Lull& lull) { core_.waiter.wait_step(lull); }

void Engine::outside(const std::function<void()>& call) {
  const Left left(core_.gate());
  call();
}

void Engine::notify() { core_.waiter.wake_sleepers(); }
void Engine::defer(ProgramTask& task) { core_.waiter.defer(task); }

}  // namespace shoal::engine
