#include "runtime/io/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <list>
#include <mutex>
#include <optional>

#include "control/rank_messages.hpp"

namespace shoal::runtime {
namespace {

constexpr std::size_t header_bytes = 4;

// The C library's tcp_info ends early, and the kernel's header cannot be included beside it.
union TcpInfo {
  tcp_info head;
  struct {
    std::array<std::byte, 228> before;
    std::uint32_t tcpi_snd_wnd;
  } tail{};
};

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
    drop_socket();
    on_closed();
  }

  void drop_socket() {
    const std::lock_guard lock(sending);
    socket.reset();
  }

  void write_some() {
    const std::lock_guard lock(sending);
    write_what_fits();
    awaits_room = !outgoing.empty();
    if (awaits_room) socket->when_writable([this] { write_some(); });
  }

  bool has_output() {
    const std::lock_guard lock(sending);
    return !outgoing.empty();
  }

  void write_what_fits() {
    while (!outgoing.empty()) {
      Parcel& parcel = outgoing.front();
      const ssize_t size = send_enclosing(
          socket->get(), std::span(parcel.bytes).subspan(parcel.sent), parcel.enclosures);
      // The reading side reports a loss, after the peer's last words.
      if (size < 0 && errno != EAGAIN) return outgoing.clear();
      if (size < 0) return;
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
  std::mutex sending;  // covers `outgoing`, and the closing of `socket`
  std::list<Parcel> outgoing;
  bool awaits_room = false;
};

Connection::Connection(EventLoop& loop, Fd socket, OnMessage on_message, Callback on_closed)
    : state_(std::make_shared<State>()) {
  state_->socket.emplace(loop, std::move(socket));
  state_->on_message = std::move(on_message);
  state_->on_closed = std::move(on_closed);
  state_->await_input();
}

Connection::~Connection() { state_->drop_socket(); }

void Connection::send(std::span<const std::uint8_t> frame, std::vector<Fd> enclosures) {
  if (!state_->socket) return;
  {
    const std::lock_guard lock(state_->sending);
    state_->outgoing.push_back({{frame.begin(), frame.end()}, std::move(enclosures)});
  }
  if (!state_->awaits_room) state_->write_some();
}

void Connection::catch_up() {
  const auto state = state_;
  while (state->socket && state->read_some()) continue;
}

void Connection::flush() {
  while (state_->socket && state_->has_output()) {
    pollfd wanted{state_->socket->get(), POLLOUT, 0};
    if (::poll(&wanted, 1, 1000) == 0) return;
    state_->write_some();
  }
}

void Connection::beat() {
  const std::lock_guard lock(state_->sending);
  if (!state_->socket) return;
  if (state_->outgoing.empty()) {
    state_->outgoing.push_back({std::vector<std::uint8_t>(header_bytes), {}});
  }
  state_->write_what_fits();
}

// Before Linux 5.4 the window reads as 0, which leaves the judgement to TCP itself.
std::chrono::milliseconds Connection::unacknowledged_for() const {
  const std::lock_guard lock(state_->sending);
  TcpInfo info;
  socklen_t size = sizeof info;
  if (state_->socket) ::getsockopt(state_->socket->get(), IPPROTO_TCP, TCP_INFO, &info, &size);
  return std::chrono::milliseconds(info.tail.tcpi_snd_wnd == 0 ? 0 : info.head.tcpi_last_ack_recv);
}

void Connection::break_off() {
  const std::lock_guard lock(state_->sending);
  if (state_->socket) ::shutdown(state_->socket->get(), SHUT_RDWR);
}

}  // namespace shoal::runtime
