// Framed messages over a stream socket whose other end has already been authenticated.
//
// It always reads, and sending never waits. The protocols above bound what can be queued.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/io/event_loop.hpp"

namespace shoal::runtime {

class Connection {
 public:
  using OnMessage = std::function<void(std::span<const std::uint8_t> body)>;

  // Either callback may destroy the connection. `on_closed` also follows a message over the limit.
  Connection(EventLoop& loop, Fd socket, OnMessage on_message, Callback on_closed);
  ~Connection();

  // Over a Unix socket, `enclosures` go with the first byte.
  void send(std::span<const std::uint8_t> frame, std::vector<Fd> enclosures = {});
  // Delivers now what has already arrived.
  void catch_up();
  // Blocks until the kernel has all that was sent, or takes nothing for a second.
  void flush();

  // Another thread may call these three.

  // Sends an empty message, or more of those that wait.
  void beat();
  // How long the other end's kernel has owed an answer. It owes none while its buffer is full, and
  // none on a Unix socket.
  std::chrono::milliseconds unacknowledged_for() const;
  // `on_closed` follows.
  void break_off();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// The length of the body that follows these bytes.
std::uint32_t frame_length(std::span<const std::uint8_t, 4> header);

}  // namespace shoal::runtime
