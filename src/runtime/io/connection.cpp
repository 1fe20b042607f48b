#include "runtime/io/connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <list>
#include <optional>

#include "control/rank_messages.hpp"

namespace shoal::runtime {
namespace {

constexpr std::size_t header_bytes = 4;

ssize_t send_enclosing(int socket, std::span<std::uint8_t> bytes, std::span<const Fd> enclosures) {
  iovec piece{bytes.data(), bytes.size()};
  msghdr message{nullptr, 0, &piece, 1, nullptr, 0, 0};
  std::vector<char> room;
  if (!enclosures.empty()) {
    room.resize(CMSG_SPACE(enclosures.size() * sizeof(int)));
    message.msg_control = room.data();
    message.msg_controllen = room.size();
    const cmsghdr header{CMSG_LEN(enclosures.size() * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(room.data(), &header, sizeof header);
    for (std::size_t i = 0; i < enclosures.size(); ++i) {
      const int number = enclosures[i].get();
      std::memcpy(&room[CMSG_LEN(i * sizeof number)], &number, sizeof number);
    }
  }
  return ::sendmsg(socket, &message, MSG_NOSIGNAL);
}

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
    while (!outgoing.empty()) {
      Parcel& parcel = outgoing.front();
      const ssize_t size = send_enclosing(
          socket->get(), std::span(parcel.bytes).subspan(parcel.sent), parcel.enclosures);
      // The reading side reports a loss, after the peer's last words.
      if (size < 0 && errno != EAGAIN) return outgoing.clear();
      if (size < 0) return socket->when_writable([this] { write_some(); });
      parcel.enclosures.clear();
      parcel.sent += size;
      if (parcel.sent == parcel.bytes.size()) outgoing.pop_front();
    }
  }

  struct Parcel {
    std::vector<std::uint8_t> bytes;
    std::vector<Fd> enclosures;
    std::size_t sent = 0;
  };

  std::optional<Descriptor> socket;
  OnMessage on_message;
  Callback on_closed;
  std::vector<std::uint8_t> incoming;
  std::list<Parcel> outgoing;
};

Connection::Connection(EventLoop& loop, Fd socket, OnMessage on_message, Callback on_closed)
    : state_(std::make_shared<State>()) {
  state_->socket.emplace(loop, std::move(socket));
  state_->on_message = std::move(on_message);
  state_->on_closed = std::move(on_closed);
  state_->await_input();
}

Connection::~Connection() { state_->socket.reset(); }

void Connection::send(std::span<const std::uint8_t> frame, std::vector<Fd> enclosures) {
  if (!state_->socket) return;
  const bool was_idle = state_->outgoing.empty();
  state_->outgoing.push_back({{frame.begin(), frame.end()}, std::move(enclosures)});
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
