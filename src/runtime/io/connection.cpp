#include "runtime/io/connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <optional>

#include "control/rank_messages.hpp"

namespace shoal::runtime {
namespace {

constexpr std::size_t header_bytes = 4;

}  // namespace

std::uint32_t frame_length(std::span<const std::uint8_t, 4> header) {
  std::uint32_t length = 0;
  for (std::size_t i = 0; i < header_bytes; ++i) length |= std::uint32_t{header[i]} << 8 * i;
  return length;
}

// Outlives its Connection while a callback runs. `socket` is empty once it is closed.
struct Connection::State : std::enable_shared_from_this<State> {
  void await_input() {
    socket->when_readable([this] {
      const auto self = shared_from_this();
      read_some();
      if (socket) await_input();
    });
  }

  // False if there was nothing.
  bool read_some() {
    std::array<std::uint8_t, 64 << 10> buffer;
    const ssize_t size = ::recv(socket->get(), buffer.data(), buffer.size(), 0);
    if (size > 0) {
      incoming.insert(incoming.end(), buffer.begin(), buffer.begin() + size);
      deliver();
    } else if (size == 0 || errno != EAGAIN) {
      close();
    }
    return size > 0;
  }

  void deliver() {
    std::span<const std::uint8_t> rest = incoming;
    while (socket && rest.size() >= header_bytes) {
      const std::size_t length = frame_length(rest.first<header_bytes>());
      if (length > control::message_bytes_max) return close();
      if (rest.size() - header_bytes < length) break;
      on_message(rest.subspan(header_bytes, length));
      rest = rest.subspan(header_bytes + length);
    }
    incoming.erase(incoming.begin(), incoming.end() - std::ssize(rest));
  }

  void close() {
    socket.reset();
    on_closed();
  }

  void write_some() {
    if (outgoing.empty()) return;
    const ssize_t size =
        ::send(socket->get(), outgoing.data() + sent, outgoing.size() - sent, MSG_NOSIGNAL);
    if (size >= 0) {
      sent += size;
    } else if (errno != EAGAIN) {
      sent = outgoing.size();  // the reading side reports the loss, after the peer's last words
    }
    if (sent >= outgoing.size() / 2) {
      outgoing.erase(outgoing.begin(), outgoing.begin() + static_cast<std::ptrdiff_t>(sent));
      sent = 0;
    }
    if (!outgoing.empty()) socket->when_writable([this] { write_some(); });
  }

  std::optional<Descriptor> socket;
  OnMessage on_message;
  Callback on_closed;
  std::vector<std::uint8_t> incoming;
  std::vector<std::uint8_t> outgoing;
  std::size_t sent = 0;
};

Connection::Connection(EventLoop& loop, Fd socket, OnMessage on_message, Callback on_closed)
    : state_(std::make_shared<State>()) {
  state_->socket.emplace(loop, std::move(socket));
  state_->on_message = std::move(on_message);
  state_->on_closed = std::move(on_closed);
  state_->await_input();
}

Connection::~Connection() { state_->socket.reset(); }

void Connection::send(std::span<const std::uint8_t> frame) {
  if (!state_->socket) return;
  const bool was_idle = state_->outgoing.empty();
  state_->outgoing.insert(state_->outgoing.end(), frame.begin(), frame.end());
  if (was_idle) state_->write_some();
}

void Connection::catch_up() {
  const auto state = state_;
  while (state->socket && state->read_some()) continue;
}

void Connection::flush() {
  while (state_->socket && !state_->outgoing.empty()) {
    pollfd wanted{state_->socket->get(), POLLOUT, 0};
    if (::poll(&wanted, 1, 1000) == 0) return;
    state_->write_some();
  }
}

}  // namespace shoal::runtime
