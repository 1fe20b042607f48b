// The shared-memory transport: a ring each way for every pair that talks.
//
// The dialler makes an anonymous memory file and passes it over a Unix socket, so nothing is ever
// named in /dev/shm. The socket stays, to carry wake-ups and to tell when the other side has gone.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "transport/shm/channel.hpp"
#include "transport/socket.hpp"

namespace shoal::transport::shm {

class Transport {
 public:
  explicit Transport(Poller& control_events);

  // Rings are smaller where `local_ranks` is large, for each rank may have one to every other.
  void suit(std::uint32_t local_ranks, bool crowded);

  // Returns the number by which others dial this process.
  std::uint64_t listen();
  void stop_listening() { listener_.reset(); }
  std::unique_ptr<Connection> dial(std::uint64_t name);
  std::unique_ptr<Connection> accept();
  std::unique_ptr<transport::Channel> open_loop(Reader& reader);

  bool has_channels() const { return !hub_.channels.empty(); }
  bool poll(bool thorough) {
    bool happened = false;
    for (Channel* channel : hub_.channels) happened |= channel->poll(thorough);
    return happened;
  }
  bool arm();
  void disarm();

 private:
  class Handshake;

  Hub hub_;
  RingShape shape_;
  std::optional<Listener> listener_;
};

}  // namespace shoal::transport::shm
