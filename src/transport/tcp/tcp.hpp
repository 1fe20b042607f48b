// The TCP transport: one connection for every pair that talks.
#pragma once

#include <memory>
#include <optional>

#include "transport/socket.hpp"
#include "transport/tcp/channel.hpp"

namespace shoal::transport::tcp {

class Transport {
 public:
  Transport(Poller& control_events, Burst& burst);

  // Listens on `address`, or on every interface if that is 0, and returns the port. Connections
  // that this process dials come from that address too.
  std::uint16_t listen(std::uint32_t address) { return open_listener(listener_, address); }
  void stop_listening() { listener_.reset(); }
  std::unique_ptr<Connection> dial(std::uint32_t address, std::uint16_t port);
  std::unique_ptr<Connection> accept();
  // The address of the last peer that answered a dial, or 0.
  std::uint32_t last_reached() const { return last_reached_; }

  // For the ofi transport, whose handshakes are on TCP.
  std::uint16_t open_listener(std::optional<Listener>& listener, std::uint32_t address);
  // Empty if it fails at once.
  Fd connect(std::uint32_t address, std::uint16_t port) const;
  void note_reached(std::uint32_t address);
  Hub& hub() { return hub_; }

  bool has_channels() const { return hub_.open_count != 0; }
  bool poll();
  bool flush();
  void arm();
  void disarm();

 private:
  class Handshake;

  Poller& control_events_;
  Hub hub_;
  std::optional<Listener> listener_;
  std::uint32_t own_address_ = 0;
  std::uint32_t last_reached_ = 0;
  bool armed_ = false;
};

}  // namespace shoal::transport::tcp
