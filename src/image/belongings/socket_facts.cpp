#include "image/belongings/socket_facts.hpp"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "base/fd.hpp"
#include "image/belongings/proc.hpp"

namespace shoal::image {
namespace {

class EndAddress {
 public:
  EndAddress(int socket, decltype(::getsockname) ask)
      : known_(ask(socket, reinterpret_cast<sockaddr*>(&storage_), &bytes_) == 0) {}

  bool is_unnamed_unix() const {
    return known_ && storage_.ss_family == AF_UNIX && bytes_ == sizeof(sa_family_t);
  }

  // Empty if there is nothing to say.
  PathText text() const {
    if (known_ && storage_.ss_family == AF_UNIX && !is_unnamed_unix()) {
      const char* const name = as<sockaddr_un>().sun_path;
      return name[0] != '\0' ? PathText("'{}'", name) : PathText("'@{}'", name + 1);
    }
    std::array<char, INET6_ADDRSTRLEN> host{};
    if (known_ && storage_.ss_family == AF_INET && as<sockaddr_in>().sin_port != 0) {
      ::inet_ntop(AF_INET, &as<sockaddr_in>().sin_addr, host.data(), host.size());
      return PathText("{}:{}", host.data(), ntohs(as<sockaddr_in>().sin_port));
    }
    if (known_ && storage_.ss_family == AF_INET6 && as<sockaddr_in6>().sin6_port != 0) {
      ::inet_ntop(AF_INET6, &as<sockaddr_in6>().sin6_addr, host.data(), host.size());
      return PathText("[{}]:{}", host.data(), ntohs(as<sockaddr_in6>().sin6_port));
    }
    return PathText("");
  }

 private:
  template <class Address>
  const Address& as() const {
    return reinterpret_cast<const Address&>(storage_);
  }

  sockaddr_storage storage_{};
  socklen_t bytes_ = sizeof storage_;
  bool known_;
};

std::string_view socket_kind(int socket) {
  switch (socket_option(socket, SO_DOMAIN)) {
    case AF_UNIX: return "a Unix socket";
    case AF_NETLINK: return "a netlink socket";
    case AF_INET:
    case AF_INET6:
      if (socket_option(socket, SO_PROTOCOL) == IPPROTO_TCP) return "a TCP socket";
      if (socket_option(socket, SO_PROTOCOL) == IPPROTO_UDP) return "a UDP socket";
      return "an IP socket";
    default: return "a socket";
  }
}

// See sock_diag(7). It returns the attributes that follow the answer's fixed part.
std::string_view ask_about_unix_socket(ino_t inode, std::span<char> room) {
  struct {
    nlmsghdr header;
    unix_diag_req body;
  } request{};
  request.header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0};
  request.body.sdiag_family = AF_UNIX;
  request.body.udiag_ino = inode;
  request.body.udiag_show = UDIAG_SHOW_PEER;
  request.body.udiag_cookie[0] = request.body.udiag_cookie[1] = ~0U;  // any

  const Fd kernel(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || !send_all(kernel.get(), &request, sizeof request)) return {};
  const ssize_t got = ::recv(kernel.get(), room.data(), room.size(), MSG_DONTWAIT);
  constexpr ssize_t fixed_bytes = NLMSG_SPACE(sizeof(unix_diag_msg));
  nlmsghdr header{};
  std::memcpy(&header, room.data(), sizeof header);
  if (got < fixed_bytes || header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return {};
  return {room.data() + fixed_bytes, room.data() + got};
}

}  // namespace

int socket_option(int socket, int name) {
  int value = -1;
  socklen_t bytes = sizeof value;
  ::getsockopt(socket, SOL_SOCKET, name, &value, &bytes);
  return value;
}

std::optional<PairEnd> as_pair_end(int socket, ino_t inode) {
  if (!EndAddress(socket, ::getsockname).is_unnamed_unix() ||
      !EndAddress(socket, ::getpeername).is_unnamed_unix()) {
    return std::nullopt;
  }
  std::array<char, 256> room{};
  std::string_view attributes = ask_about_unix_socket(inode, room);
  if (attributes.empty()) return std::nullopt;
  PairEnd end;
  for (nlattr attribute{}; attributes.size() > sizeof attribute;) {
    std::memcpy(&attribute, attributes.data(), sizeof attribute);
    std::uint32_t value = 0;
    attributes.copy(reinterpret_cast<char*>(&value), sizeof value, sizeof attribute);
    if (attribute.nla_type == UNIX_DIAG_PEER) end.peer = value;
    if (attribute.nla_type == UNIX_DIAG_SHUTDOWN) {
      const char shut = attributes[sizeof attribute];
      end.receives = (shut & 1) == 0;
      end.sends = (shut & 2) == 0;
    }
    attributes.remove_prefix(
        std::min<std::size_t>(NLA_ALIGN(attribute.nla_len), attributes.size()));
  }
  return end;
}

bool leads_to_host_service(int socket) {
  constexpr std::array<std::string_view, 4> endings{"/nscd/socket'", "/sss/pipes/nss'",
                                                    "'/dev/log'", "/journal/dev-log'"};
  const PathText peer = EndAddress(socket, ::getpeername).text();
  return std::ranges::any_of(
      endings, [&](std::string_view ending) { return peer.view().ends_with(ending); });
}

void refuse_socket(int socket, Obstacles& obstacles) {
  const std::string_view kind = socket_kind(socket);
  const EndAddress peer(socket, ::getpeername);
  const PathText remote = peer.text();
  const PathText local = EndAddress(socket, ::getsockname).text();
  if (!remote.view().empty()) {
    obstacles.add("has {} open, connected to {} (descriptor {})", kind, remote.view(), socket);
  } else if (!local.view().empty()) {
    obstacles.add("has {} open, {} {} (descriptor {})", kind,
                  socket_option(socket, SO_ACCEPTCONN) == 1 ? "listening on" : "bound to",
                  local.view(), socket);
  } else {
    obstacles.add("has {} open{} (descriptor {})", kind,
                  peer.is_unnamed_unix() ? ", whose other end is not found in the process" : "",
                  socket);
  }
}

}  // namespace shoal::image
