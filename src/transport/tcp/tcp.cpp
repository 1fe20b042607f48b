#include "transport/tcp/tcp.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/netmask.hpp"

namespace shoal::transport::tcp {
namespace {

// Up to this many sockets, trying each is quicker than asking epoll first.
constexpr std::size_t direct_poll_sockets_max = 2;

struct Endpoint {
  Endpoint(std::uint32_t host, std::uint16_t port) {
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(host);
    address.sin_port = htons(port);
  }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&address); }

  sockaddr_in address{};
  socklen_t length = sizeof address;
};

void switch_on(const Fd& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

// Within a host there is no network to spare, and the pacing of a default such as BBR only delays.
// Any user may choose Reno.
void unpace_if_local(const Fd& socket) {
  Endpoint here(0, 0);
  Endpoint there(0, 0);
  if (::getsockname(socket.get(), here.get(), &here.length) != 0 ||
      ::getpeername(socket.get(), there.get(), &there.length) != 0 ||
      here.address.sin_addr.s_addr != there.address.sin_addr.s_addr) {
    return;
  }
  constexpr std::string_view plain = "reno";
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, plain.data(), plain.size());
}

}  // namespace

class Transport::Handshake final : public SocketConnection {
 public:
  Handshake(Transport& owner, Fd socket, std::uint32_t dialled)
      : SocketConnection(std::move(socket), owner.control_events_),
        owner_(owner),
        dialled_(dialled) {}

  std::unique_ptr<transport::Channel> open(Reader& reader) override {
    owner_.note_reached(dialled_);
    Fd socket = socket_.release();
    unpace_if_local(socket);
    return std::make_unique<Channel>(std::move(socket), owner_.hub_, reader);
  }

 private:
  Transport& owner_;
  std::uint32_t dialled_;
};

// The channels have an epoll set of their own, which wakes the control thread only while armed.
Transport::Transport(Poller& control_events, Burst& burst)
    : control_events_(control_events), hub_(burst) {}

std::uint16_t Transport::open_listener(std::optional<Listener>& listener, std::uint32_t address) {
  own_address_ = address;
  Fd socket = new_stream_socket(AF_INET);
  switch_on(socket, IPPROTO_TCP, TCP_NODELAY);  // accepted sockets inherit it
  Endpoint here(address, 0);
  if (::bind(socket.get(), here.get(), here.length) != 0 ||
      ::getsockname(socket.get(), here.get(), &here.length) != 0) {
    fail_with_errno(text("cannot listen for peers on {}", address_text(address)));
  }
  listener.emplace(std::move(socket), control_events_);
  return ntohs(here.address.sin_port);
}

Fd Transport::connect(std::uint32_t address, std::uint16_t port) const {
  Fd socket = new_stream_socket(AF_INET);
  switch_on(socket, IPPROTO_TCP, TCP_NODELAY);
  if (own_address_ != 0) {
    switch_on(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT);
    Endpoint here(own_address_, 0);
    if (::bind(socket.get(), here.get(), here.length) != 0) return {};
  }
  Endpoint there(address, port);
  if (::connect(socket.get(), there.get(), there.length) != 0 && errno != EINPROGRESS) return {};
  return socket;
}

void Transport::note_reached(std::uint32_t address) {
  if (address != 0 && address != INADDR_LOOPBACK) last_reached_ = address;
}

std::unique_ptr<Connection> Transport::dial(std::uint32_t address, std::uint16_t port) {
  Fd socket = connect(address, port);
  return socket ? std::make_unique<Handshake>(*this, std::move(socket), address) : nullptr;
}

std::unique_ptr<Connection> Transport::accept() {
  Fd socket = listener_ ? listener_->accept() : Fd();
  return socket ? std::make_unique<Handshake>(*this, std::move(socket), 0) : nullptr;
}

bool Transport::poll() {
  bool happened = flush();
  if (hub_.open_count <= direct_poll_sockets_max && !armed_) {
    for (Channel& channel : hub_.open) happened |= channel.read();
  } else {
    hub_.events.collect();
    for (Channel& channel : hub_.readable) happened |= channel.read();
  }
  return happened;
}

bool Transport::flush() {
  bool happened = false;
  for (Channel& channel : hub_.written) happened |= channel.flush();
  hub_.burst = Burst::none;
  return happened;
}

void Transport::arm() {
  if (armed_ || !has_channels()) return;
  hub_.events.collect();
  control_events_.add(hub_.events.descriptor(), EPOLLIN, nullptr);
  armed_ = true;
}

void Transport::disarm() {
  if (std::exchange(armed_, false)) control_events_.remove(hub_.events.descriptor());
}

}  // namespace shoal::transport::tcp
