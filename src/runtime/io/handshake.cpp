#include "runtime/io/handshake.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "control/greeting.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto handshake_time_max = 10s;
constexpr std::size_t callers_max = 512;  // beyond it the oldest is dropped

struct DaemonProof {
  std::uint32_t host;  // in network byte order
  Proof proof;
};

struct Transcript {
  std::array<char, 16> role;
  control::Greeting daemon;
  control::Greeting parent;
  std::uint32_t host;

  std::span<const std::byte> of_parent() { return as({"shoal parent"}, 0); }
  std::span<const std::byte> of_daemon(std::uint32_t id) { return as({"shoal daemon"}, id); }
  std::span<const std::byte> as(std::array<char, 16> prover, std::uint32_t id) {
    role = prover;
    host = id;
    return std::as_bytes(std::span(this, 1));
  }
};
static_assert(std::has_unique_object_representations_v<Transcript>);

sockaddr_in socket_address(std::uint32_t address, std::uint16_t port) {
  return {AF_INET, htons(port), {htonl(address)}, {}};
}

Fd make_socket() {
  Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) fail_with_errno("cannot make a socket");
  return socket;
}

// No delay for small messages; and the kernel gives up on an idle peer that is silent for 30 s.
Fd tuned(Fd socket) {
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket.get(), level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 4);
  return socket;
}

}  // namespace

// One connection's progress. It has a deadline and reads only messages of a fixed size.
class Handshake {
 public:
  using OnFailure = std::function<void(const std::string& cause)>;

  Handshake(EventLoop& loop, Fd socket) : socket_(loop, tuned(std::move(socket))), timer_(loop) {}

  // `on_failure` may destroy this object.
  void begin(OnFailure on_failure) {
    on_failure_ = std::move(on_failure);
    timer_.set(handshake_time_max, [this] { give_up("no answer"); });
  }
  void give_up(const std::string& cause) {
    timer_.cancel();
    socket_.release();
    std::exchange(on_failure_, nullptr)(cause);
  }
  Descriptor& socket() { return socket_; }

  // A new socket has room for all that a handshake sends. A failure shows when reading.
  template <class Message>
  void send(const Message& message) {
    ::send(socket_.get(), &message, sizeof message, MSG_NOSIGNAL);
  }
  template <class Message>
  void receive(Message& message, const Callback& then) {
    fill(std::as_writable_bytes(std::span(&message, 1)), then);
  }

  Transcript transcript{};
  Proof parent_proof{};
  DaemonProof daemon_proof{};

 private:
  void fill(std::span<std::byte> rest, Callback then) {
    socket_.when_readable([this, rest, then = std::move(then)] {
      const ssize_t size = ::recv(socket_.get(), rest.data(), rest.size(), 0);
      if (size == std::ssize(rest)) return then();
      if (size > 0) return fill(rest.subspan(size), then);
      if (size < 0 && errno == EAGAIN) return fill(rest, then);
      give_up(size == 0 ? "it hung up" : std::strerror(errno));
    });
  }

  Descriptor socket_;
  Timer timer_;
  OnFailure on_failure_;
};

DaemonListener::DaemonListener(EventLoop& loop, const Secret& secret,
                               std::optional<Ipv4Network> network, OnDaemon on_daemon,
                               Builds builds)
    : loop_(loop),
      secret_(secret),
      on_daemon_(std::move(on_daemon)),
      builds_(builds),
      pause_(loop) {
  std::uint32_t bound = INADDR_ANY;
  for (const Ipv4Network& own : local_networks()) {
    addresses_.push_back(own.address);
    if (bound == INADDR_ANY && network && network->contains(own.address)) bound = own.address;
  }
  if (addresses_.empty() ||
      (bound == INADDR_ANY && network && network->contains(INADDR_LOOPBACK))) {
    bound = INADDR_LOOPBACK;
  }
  if (bound != INADDR_ANY) addresses_ = {bound};

  Fd socket = make_socket();
  sockaddr_in address = socket_address(bound, 0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), generic, size) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), generic, &size) != 0) {
    fail_with_errno("cannot listen for other hosts");
  }
  port_ = ntohs(address.sin_port);
  socket_.emplace(loop, std::move(socket));
  socket_->when_readable([this] { accept_one(); });
}

DaemonListener::~DaemonListener() = default;

void DaemonListener::accept_one() {
  Fd socket(::accept4(socket_->get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket && errno != EAGAIN) {
    // Out of descriptors or memory, most likely. The caller stays in the kernel's queue.
    std::array<char, limit_letters_max> room;
    const int error = errno;
    const std::string_view limit = limit_behind(error, room);
    if (!limit.empty() && !std::exchange(warned_, true)) {
      warn(text("cannot take a call from another host: {}{}", std::strerror(error), limit));
    }
    if (callers_.empty()) return pause_.set(100ms, [this] { accept_one(); });
    callers_.pop_front();
  }
  socket_->when_readable([this] { accept_one(); });
  if (!socket) return;
  if (callers_.size() >= strangers_allowed(callers_max)) callers_.pop_front();
  const auto caller = callers_.emplace(callers_.end(), loop_, std::move(socket));
  caller->begin([this, caller](const std::string&) { callers_.erase(caller); });
  caller->receive(caller->transcript.daemon, [this, caller] { answer_greeting(caller); });
}

void DaemonListener::answer_greeting(Caller caller) {
  Transcript& transcript = caller->transcript;
  transcript.parent = control::make_greeting();
  caller->send(transcript.parent);  // to another build too, which can then name us
  if (transcript.daemon.magic != transcript.parent.magic ||
      (builds_ == Builds::same && transcript.daemon.protocol != transcript.parent.protocol)) {
    callers_.erase(caller);
    return;
  }
  caller->send(prove(secret_, transcript.of_parent()));
  caller->receive(caller->daemon_proof, [this, caller] { check_proof(caller); });
}

void DaemonListener::check_proof(Caller caller) {
  const auto [host, proof] = caller->daemon_proof;
  const bool genuine = verify(secret_, caller->transcript.of_daemon(host), proof);
  Fd socket = caller->socket().release();
  callers_.erase(caller);
  const OnDaemon on_daemon = on_daemon_;
  if (genuine) on_daemon(HostId{ntohl(host)}, std::move(socket));
}

Dialler::Dialler(EventLoop& loop, control::Summons summons, OnResult on_result, Builds builds)
    : loop_(loop),
      summons_(std::move(summons)),
      on_result_(std::move(on_result)),
      builds_(builds),
      last_failure_(loop) {
  for (const std::uint32_t address : summons_.addresses) dial(address);
}

Dialler::~Dialler() = default;

void Dialler::dial(std::uint32_t address) {
  Handshake& path = paths_.emplace_back(loop_, make_socket());
  path.begin([this, address](const std::string& cause) {
    failures_ += text("{}{} ({})", failures_.empty() ? "" : ", ", address_text(address), cause);
    // By a timer, because this may still be the constructor.
    if (++failed_ == summons_.addresses.size()) last_failure_.set({}, [this] { finish({}); });
  });
  const int socket = path.socket().get();
  const sockaddr_in target = socket_address(address, summons_.port);
  if (::connect(socket, reinterpret_cast<const sockaddr*>(&target), sizeof target) != 0 &&
      errno != EINPROGRESS) {
    return path.give_up(std::strerror(errno));
  }
  path.socket().when_writable([this, &path] { greet(path); });
}

void Dialler::greet(Handshake& path) {
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(path.socket().get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return path.give_up(std::strerror(error));
  path.transcript.daemon = control::make_greeting();
  path.send(path.transcript.daemon);
  path.receive(path.transcript.parent, [this, &path] { check_greeting(path); });
}

void Dialler::check_greeting(Handshake& path) {
  try {
    if (builds_ == Builds::same)
      control::require_same_protocol(path.transcript.parent, "what listens there");
  } catch (const Error& error) {
    return path.give_up(error.what());
  }
  path.receive(path.parent_proof, [this, &path] { exchange_proofs(path); });
}

void Dialler::exchange_proofs(Handshake& path) {
  if (!verify(summons_.secret, path.transcript.of_parent(), path.parent_proof)) {
    return path.give_up("what listens there lacks the job's secret");
  }
  const std::uint32_t host = htonl(static_cast<std::uint32_t>(summons_.host));
  path.send(DaemonProof{host, prove(summons_.secret, path.transcript.of_daemon(host))});
  finish(path.socket().release());
}

void Dialler::finish(Fd socket) {
  paths_.clear();
  const std::string failures = text("TCP port {} at {}", summons_.port, failures_);
  std::exchange(on_result_, nullptr)(std::move(socket), failures);
}

Fd dial_parent(control::Summons summons, control::Ticket ticket) {
  summons.host = HostId{ticket};
  EventLoop loop;
  Fd parent;
  const Dialler dialler(loop, summons, [&](Fd socket, const std::string& failures) {
    if (!socket) fail(ErrorClass::other, "cannot reach mpiexec on {}", failures);
    parent = std::move(socket);
    loop.stop();
  });
  loop.run();
  return parent;
}

}  // namespace shoal::runtime
