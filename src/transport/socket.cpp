#include "transport/socket.hpp"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace shoal::transport {
namespace {

// Only when needed: a program that uses select() relies on the usual low limit.
bool raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max) return false;
  limit.rlim_cur = limit.rlim_max;
  return ::setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

// A message with room for one descriptor beside its bytes.
struct Parcel {
  Parcel(const void* data, std::size_t bytes) : piece{const_cast<void*>(data), bytes} {
    header.msg_iov = &piece;
    header.msg_iovlen = 1;
  }
  void make_room_for_descriptor() {
    header.msg_control = control;
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }

  iovec piece;
  msghdr header{};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
};

}  // namespace

Fd new_descriptor(const std::function<int()>& make) {
  Fd descriptor(make());
  if (!descriptor && errno == EMFILE && raise_descriptor_limit()) descriptor.reset(make());
  if (descriptor) mark_as_shoals(descriptor.get());
  return descriptor;
}

Fd new_stream_socket(int family) {
  Fd socket = new_descriptor(
      [&] { return ::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
  if (!socket) fail_with_errno("cannot make a socket");
  return socket;
}

WatchedSocket::WatchedSocket(Fd socket, Poller& poller, std::uint32_t events, Watcher& watcher)
    : socket_(std::move(socket)), poller_(&poller) {
  poller.add(socket_.get(), events, &watcher);
}

// The shutdown reaches the other side even if a forked child holds the socket too.
WatchedSocket::~WatchedSocket() {
  if (const Fd socket = release()) ::shutdown(socket.get(), SHUT_RDWR);
}

Fd WatchedSocket::release() {
  if (socket_) poller_->remove(socket_.get());
  return std::move(socket_);
}

Listener::Listener(Fd socket, Poller& poller) : socket_(std::move(socket), poller, EPOLLIN, *this) {
  if (::listen(socket_.get(), SOMAXCONN) != 0) fail_with_errno("cannot listen for peers");
}

Fd Listener::accept() {
  while (ready_) {
    Fd socket = new_descriptor(
        [&] { return ::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); });
    if (socket) return socket;
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
      fail_with_errno("cannot accept a peer's connection");
    }
    // Any other error belongs to the connection that was at the head of the queue.
    if (errno == EAGAIN || errno == EINVAL || errno == EBADF || errno == ENOTSOCK) ready_ = false;
  }
  return {};
}

SocketConnection::SocketConnection(Fd socket, Poller& poller)
    : socket_(std::move(socket), poller, EPOLLIN | EPOLLOUT, *this) {}

Connection::Outcome SocketConnection::send(Bytes greeting) {
  Parcel parcel(greeting.data(), greeting.size());
  if (send_enclosure_) {
    parcel.make_room_for_descriptor();
    cmsghdr* control = CMSG_FIRSTHDR(&parcel.header);
    control->cmsg_len = CMSG_LEN(sizeof(int));
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    const int number = enclosure_.get();
    std::memcpy(CMSG_DATA(control), &number, sizeof number);
  }
  const ssize_t sent = ::sendmsg(socket_.get(), &parcel.header, MSG_NOSIGNAL);
  if (sent < 0 && errno == EAGAIN) return Outcome::not_yet;
  // A new socket has room for every greeting, so a short write is a failure.
  if (sent != std::ssize(greeting)) return Outcome::failed;
  send_enclosure_ = false;
  return Outcome::done;
}

Connection::Outcome SocketConnection::receive(Room room, std::size_t& filled) {
  while (filled < room.size()) {
    if (!ready_) return Outcome::not_yet;
    Parcel parcel(room.data() + filled, room.size() - filled);
    parcel.make_room_for_descriptor();
    const ssize_t got = ::recvmsg(socket_.get(), &parcel.header, MSG_CMSG_CLOEXEC);
    if (got < 0 && errno == EAGAIN) {
      ready_ = false;
      return Outcome::not_yet;
    }
    if (got <= 0) return Outcome::failed;
    // The kernel dropped the descriptor for want of a free number. The peer will dial again.
    if (parcel.header.msg_flags & MSG_CTRUNC) {
      if (raise_descriptor_limit()) return Outcome::failed;
      errno = EMFILE;
      fail_with_errno("cannot take a peer's shared memory");
    }
    const cmsghdr* control = CMSG_FIRSTHDR(&parcel.header);
    if (control && control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_RIGHTS) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(control), sizeof number);
      enclosure_.reset(number);
    }
    filled += got;
  }
  return Outcome::done;
}

}  // namespace shoal::transport
