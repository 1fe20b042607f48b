// The ofi transport: one endpoint of libfabric for the process, and a channel for every pair that
// talks. The endpoint is open while the process listens, or has a handshake or a channel.
#pragma once

#include <functional>

#include "base/settings.hpp"
#include "transport/ofi/channel.hpp"
#include "transport/tcp/tcp.hpp"

namespace shoal::transport::ofi {

class Transport final : Hub, Watcher {
 public:
  struct Setup {
    // Throws an Error.
    std::function<std::unique_ptr<Endpoint>()> open_endpoint;
    // After each endpoint has gone.
    std::function<void()> after_closing;
  };

  Transport(Poller& control, tcp::Transport& sockets, Setup setup);
  ~Transport();

  void borrow_from(BufferPool* pool) { pool_ = pool; }
  // Opens the endpoint if need be, and returns the TCP port for handshakes. Throws an Error.
  std::uint16_t listen(std::uint32_t address, const Settings& settings);
  void stop_listening();
  std::unique_ptr<Connection> dial(std::uint32_t address, std::uint16_t tcp_port);
  std::unique_ptr<Connection> accept();

  // Null while it is closed.
  const Endpoint::Traits* traits() { return port ? &port->endpoint().traits() : nullptr; }
  void suspend_cache(bool suspended);

  bool has_channels() const { return open_count != 0; }
  bool poll();
  void flush();
  void arm();
  void disarm();

 private:
  class Handshake;

  void on_closed() override;
  void on_busy() override;
  void notice(std::uint32_t) override { ticking_ = false; }
  void open(const Settings& settings);
  void tick_soon();

  tcp::Transport& sockets_;
  Setup setup_;
  BufferPool* pool_ = nullptr;
  std::optional<Listener> listener_;
  std::size_t handshakes_ = 0;
  bool cache_suspended_ = false;

  // Wakes the control thread while armed, for what the provider announces by no event.
  Fd timer_;
  bool ticking_ = false;
  Instant tick_;
  bool active_ = false;  // something has happened since `quiet_since_`
  Instant quiet_since_;
  bool armed_ = false;
};

}  // namespace shoal::transport::ofi
