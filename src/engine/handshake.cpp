#include "engine/handshake.hpp"

#include "base/version.hpp"

namespace shoal::engine {

using Outcome = transport::Connection::Outcome;
using Kind = Greeting::Kind;

std::optional<Secret> Identity::key_for(std::uint32_t job) const {
  if (job == id.job) return secret;
  const auto lower = cards.find(std::min(job, id.job));
  const auto higher = cards.find(std::max(job, id.job));
  if (lower == cards.end() || higher == cards.end()) return std::nullopt;
  return prove(lower->second.key, std::as_bytes(std::span(higher->second.key)));
}

Handshake Handshake::dialled(std::unique_ptr<transport::Connection> connection,
                             const Identity& self, ProcessId peer, std::uint32_t peer_epoch) {
  Handshake handshake(std::move(connection), self, Step::send_hello);
  handshake.peer_id_ = peer;
  handshake.peer_epoch_ = peer_epoch;
  return handshake;
}

Handshake Handshake::accepted(std::unique_ptr<transport::Connection> connection,
                              const Identity& self) {
  return {std::move(connection), self, Step::await_hello};
}

Outcome Handshake::send(Kind kind) {
  Greeting greeting{.kind = kind, .to_epoch = peer_epoch_, .from = self_->id, .to = peer_id_};
  const std::optional<Secret> key = self_->key_for(peer_id_.job);
  if (!key) return Outcome::failed;
  greeting.sign(*key, received_.nonce);
  sent_nonce_ = greeting.nonce;
  return connection_->send(std::as_bytes(std::span(&greeting, 1)));
}

Handshake::Event Handshake::advance() {
  if (step_ == Step::send_hello) {
    const Outcome outcome = send(Kind::hello);
    if (outcome != Outcome::done) return outcome == Outcome::failed ? Event::failed : Event::none;
    step_ = Step::await_welcome;
  }
  return receive();
}

Handshake::Event Handshake::receive() {
  const Outcome outcome =
      connection_->receive(std::as_writable_bytes(std::span(&received_, 1)), received_bytes_);
  if (received_bytes_ >= sizeof(Preamble)) {
    if (!received_.preamble.is_shoal()) return Event::failed;
    if (received_.preamble.protocol != protocol_number) {
      const Preamble own = Preamble::of_this_build();
      if (step_ == Step::await_hello) connection_->send(std::as_bytes(std::span(&own, 1)));
      return Event::other_build;
    }
  }
  if (outcome != Outcome::done) return outcome == Outcome::failed ? Event::failed : Event::none;
  received_bytes_ = 0;
  return judge();
}

Handshake::Event Handshake::judge() {
  const std::optional<Secret> key = self_->key_for(received_.from.job);
  if (!key || !received_.is_genuine(*key, sent_nonce_) || received_.to != self_->id) {
    return Event::failed;
  }
  if (step_ == Step::await_hello) {
    peer_id_ = received_.from;
    const bool for_us = received_.kind == Kind::hello && received_.to_epoch == self_->epoch;
    return for_us && peer_id_ != self_->id ? Event::hello : Event::failed;
  }
  if (received_.from != peer_id_) return Event::failed;
  if (step_ == Step::await_ack) {
    return received_.kind == Kind::ack ? Event::established : Event::failed;
  }
  if (received_.kind == Kind::busy) return Event::busy;
  return received_.kind == Kind::welcome && send(Kind::ack) == Outcome::done ? Event::established
                                                                             : Event::failed;
}

// If the greeting cannot be sent, the next advance() finds the connection closed.
void Handshake::welcome() {
  send(Kind::welcome);
  step_ = Step::await_ack;
}

void Handshake::refuse() { send(Kind::busy); }

std::unique_ptr<transport::Channel> Handshake::open(transport::Reader& reader) {
  return connection_->open(reader);
}

}  // namespace shoal::engine
