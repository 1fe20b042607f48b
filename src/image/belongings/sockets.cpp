#include "image/belongings/sockets.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "image/belongings/proc.hpp"

namespace shoal::image {
namespace {

template <class Value>
void get_option(int socket, int name, Value& value) {
  socklen_t bytes = sizeof value;
  ::getsockopt(socket, SOL_SOCKET, name, &value, &bytes);
}

template <class Value>
void set_option(int socket, int name, const Value& value) {
  ::setsockopt(socket, SOL_SOCKET, name, &value, sizeof value);
}

// While it lives, each MSG_PEEK goes on where the last one ended, and only descriptors in flight
// count as control data.
class PeekingThrough {
 public:
  explicit PeekingThrough(int socket)
      : socket_(socket),
        offset_(socket_option(socket, SO_PEEK_OFF)),
        passes_credentials_(socket_option(socket, SO_PASSCRED)) {
    set_option(socket, SO_PEEK_OFF, 0);
    set_option(socket, SO_PASSCRED, 0);
  }
  PeekingThrough(const PeekingThrough&) = delete;
  ~PeekingThrough() {
    set_option(socket_, SO_PEEK_OFF, offset_);
    set_option(socket_, SO_PASSCRED, passes_credentials_);
  }

 private:
  int socket_;
  int offset_;
  int passes_credentials_;
};

}  // namespace

void SocketPairs::look(const Descriptors& descriptors, Obstacles& obstacles) {
  for (const SameFile same : descriptors.by_file(Descriptor::Kind::socket)) {
    const Descriptor& socket = *same[0];
    // A service's socket comes back as one whose other end has been closed.
    const std::optional<PairEnd> state =
        leads_to_host_service(socket.number) ? PairEnd{} : as_pair_end(socket.number, socket.inode);
    if (state) {
      ends_.push_back({&socket, *state, std::pmr::vector<std::string_view>(&arena_)});
    } else {
      refuse_socket(socket.number, obstacles);
    }
  }
  for (const End& end : ends_) {
    if (end.state.peer != 0 && !peer_of(end)) refuse_socket(end.descriptor->number, obstacles);
  }
}

const SocketPairs::End* SocketPairs::peer_of(const End& end) const {
  const auto inode_of = [](const End& each) { return each.descriptor->inode; };
  const auto found = std::ranges::lower_bound(ends_, end.state.peer, {}, inode_of);
  return found != ends_.end() && inode_of(*found) == end.state.peer ? &*found : nullptr;
}

bool SocketPairs::record(Obstacles& obstacles) {
  for (End& end : ends_) {
    const int socket = end.descriptor->number;
    get_option(socket, SO_TYPE, end.type);
    get_option(socket, SO_SNDBUF, end.send_buffer_bytes);
    get_option(socket, SO_PASSCRED, end.passes_credentials);
    get_option(socket, SO_RCVTIMEO, end.receive_timeout);
    get_option(socket, SO_SNDTIMEO, end.send_timeout);
    if (!copy_unread(end, obstacles)) return false;
  }
  return true;
}

bool SocketPairs::copy_unread(End& end, Obstacles& obstacles) {
  const int socket = end.descriptor->number;
  const PeekingThrough peeking(socket);
  std::pmr::string message(&arena_);
  for (std::array<char, 8192> piece;;) {
    iovec room{piece.data(), piece.size()};
    msghdr header{nullptr, 0, &room, 1, nullptr, 0, 0};
    const ssize_t got = ::recvmsg(socket, &header, MSG_PEEK | MSG_DONTWAIT);
    if (got < 0 && errno == ECONNRESET) continue;  // told once, when the other end has gone
    if (got < 0) return errno == EAGAIN || cannot_save(*end.descriptor, obstacles);
    if (header.msg_flags & MSG_CTRUNC) {
      return obstacles.add("has descriptors in flight in a socket pair (descriptor {})", socket);
    }
    const bool ended = got == 0 && !end.state.receives;
    if (ended || (got == 0 && end.type == SOCK_STREAM)) return true;
    message.append(piece.data(), got);
    if (header.msg_flags & MSG_TRUNC) continue;
    end.unread.push_back(copy_text(message, arena_));
    message.clear();
  }
}

bool SocketPairs::restore(Obstacles& obstacles) const {
  for (const End& end : ends_) {
    const End* const peer = peer_of(end);
    if (peer && peer < &end) continue;
    std::array<int, 2> made{-1, -1};
    const int result = ::socketpair(AF_UNIX, end.type | SOCK_CLOEXEC, 0, made.data());
    const Fd ours(made[0]);
    const Fd theirs(made[1]);
    if (result != 0 || !refill(end, theirs.get()) || (peer && !refill(*peer, ours.get()))) {
      return cannot_rebuild(*end.descriptor, obstacles);
    }
    if (!install(end, ours.get(), obstacles)) return false;
    if (peer && !install(*peer, theirs.get(), obstacles)) return false;
  }
  return true;
}

// The kernel counts its own overhead against the buffer, so a full one needs more room to refill.
bool SocketPairs::refill(const End& end, int through) {
  set_option(through, SO_SNDBUF, INT_MAX);
  errno = ENOBUFS;  // for a short count
  return std::ranges::all_of(end.unread, [&](std::string_view message) {
    return ::send(through, message.data(), message.size(), MSG_DONTWAIT | MSG_NOSIGNAL) ==
           std::ssize(message);
  });
}

bool SocketPairs::install(const End& end, int socket, Obstacles& obstacles) {
  set_option(socket, SO_SNDBUF, end.send_buffer_bytes / 2);  // the kernel doubles it
  set_option(socket, SO_PASSCRED, end.passes_credentials);
  set_option(socket, SO_RCVTIMEO, end.receive_timeout);
  set_option(socket, SO_SNDTIMEO, end.send_timeout);
  if (!end.state.receives) ::shutdown(socket, SHUT_RD);
  if (!end.state.sends) ::shutdown(socket, SHUT_WR);
  return Descriptors::install(*end.descriptor, socket, obstacles);
}

}  // namespace shoal::image
