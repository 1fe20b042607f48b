// The greetings on one connection, from either side. Whom to welcome is the Connector's choice.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/clock.hpp"
#include "control/ports.hpp"
#include "engine/greeting.hpp"
#include "transport/channel.hpp"

namespace shoal::engine {

struct Peer;

struct Identity {
  ProcessId id;
  std::uint32_t epoch = 0;
  HostId host{};
  Secret secret{};
  // By job: of those that this process has dealings with, its own among them.
  std::map<std::uint32_t, control::JobCard> cards = {};

  // What signs the greetings between this process and one of that job, if they may meet.
  std::optional<Secret> key_for(std::uint32_t job) const;
};

class Handshake {
 public:
  enum class Event : std::uint8_t {
    none,
    hello,        // from a process that we may meet: answer with welcome() or refuse()
    established,  // open() may follow
    busy,         // the peer is there, but does not take this connection
    other_build,  // see their_preamble()
    failed,
  };

  static Handshake dialled(std::unique_ptr<transport::Connection> connection, const Identity& self,
                           ProcessId peer, std::uint32_t peer_epoch);
  static Handshake accepted(std::unique_ptr<transport::Connection> connection,
                            const Identity& self);

  // Goes on as far as it can without waiting.
  Event advance();
  void welcome();
  void refuse();
  std::unique_ptr<transport::Channel> open(transport::Reader& reader);

  bool is_dialled() const { return step_ == Step::send_hello || step_ == Step::await_welcome; }
  bool has_sent_hello() const { return step_ == Step::await_welcome; }
  // Until then, the other side may be a stranger or an address where nobody is.
  bool has_met_the_other_side() const {
    return step_ != Step::send_hello && step_ != Step::await_hello;
  }
  ProcessId peer_id() const { return peer_id_; }
  const Nonce& their_nonce() const { return received_.nonce; }
  const Preamble& their_preamble() const { return received_.preamble; }

 private:
  enum class Step : std::uint8_t { send_hello, await_welcome, await_hello, await_ack };

  Handshake(std::unique_ptr<transport::Connection> connection, const Identity& self, Step step)
      : connection_(std::move(connection)), self_(&self), step_(step) {}

  transport::Connection::Outcome send(Greeting::Kind kind);
  Event receive();
  Event judge();

  std::unique_ptr<transport::Connection> connection_;
  const Identity* self_;
  Step step_;
  ProcessId peer_id_;
  std::uint32_t peer_epoch_ = 0;
  Nonce sent_nonce_{};
  Greeting received_;
  std::size_t received_bytes_ = 0;
};

}  // namespace shoal::engine
