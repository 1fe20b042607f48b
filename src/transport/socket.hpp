// What the shm and tcp transports share: both listen, dial and greet on a stream socket.
#pragma once

#include <functional>

#include "base/fd.hpp"
#include "transport/channel.hpp"
#include "transport/poller.hpp"

namespace shoal::transport {

// Calls `make`, and again after raising the soft limit if the process is out of descriptors. The
// result is marked as Shoal's.
Fd new_descriptor(const std::function<int()>& make);

// Non-blocking and close-on-exec. Throws an Error.
Fd new_stream_socket(int family);

// A socket in an epoll set, which it leaves when it is closed.
class WatchedSocket {
 public:
  WatchedSocket() = default;
  WatchedSocket(Fd socket, Poller& poller, std::uint32_t events, Watcher& watcher);
  WatchedSocket(const WatchedSocket&) = delete;
  ~WatchedSocket();

  int get() const { return socket_.get(); }
  Fd release();

 private:
  Fd socket_;
  Poller* poller_ = nullptr;
};

class Listener final : Watcher {
 public:
  // `socket` is bound.
  Listener(Fd socket, Poller& poller);

  // Empty if nobody is calling.
  Fd accept();

 private:
  void notice(std::uint32_t) override { ready_ = true; }

  WatchedSocket socket_;
  bool ready_ = true;
};

class SocketConnection : public Connection, Watcher {
 public:
  SocketConnection(Fd socket, Poller& poller);

  Outcome send(Bytes greeting) override;
  Outcome receive(Room room, std::size_t& filled) override;

 protected:
  WatchedSocket socket_;
  // Goes along with the first greeting, or came with it.
  Fd enclosure_;
  bool send_enclosure_ = false;

 private:
  void notice(std::uint32_t) override { ready_ = true; }

  bool ready_ = true;
};

}  // namespace shoal::transport
