#include "transport/ofi/ofi.hpp"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include <algorithm>

#include "base/error.hpp"

namespace shoal::transport::ofi {
namespace {

using namespace std::chrono_literals;

// The pause between ticks is an eighth of the lull so far, within these bounds.
constexpr Duration tick_least = 50us;
constexpr Duration tick_most = 10ms;

// The provider needs locked memory too.
std::size_t cache_bytes_allowed(const Settings& settings) {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  return std::min<std::uint64_t>(settings.ofi_cache_bytes, limit.rlim_cur / 4);
}

}  // namespace

class Transport::Handshake final : public SocketConnection {
 public:
  Handshake(Transport& owner, Fd socket, std::uint32_t dialled)
      : SocketConnection(std::move(socket), owner.control_events),
        owner_(owner),
        dialled_(dialled) {
    ++owner_.handshakes_;
  }
  ~Handshake() override {
    --owner_.handshakes_;
    owner_.on_closed();
  }

  std::unique_ptr<transport::Channel> open(Reader& reader) override {
    owner_.sockets_.note_reached(dialled_);
    return std::make_unique<Channel>(socket_.release(), dialled_, static_cast<Hub&>(owner_),
                                     reader);
  }

 private:
  Transport& owner_;
  std::uint32_t dialled_;
};

Transport::Transport(Poller& control, tcp::Transport& sockets, Setup setup)
    : Hub(control, sockets.hub()), sockets_(sockets), setup_(std::move(setup)) {}

Transport::~Transport() { stop_listening(); }

void Transport::open(const Settings& settings) {
  Fd timer = new_descriptor([] { return ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC); });
  if (!timer) fail_with_errno("cannot make a timer");
  try {
    port.emplace(setup_.open_endpoint(), pool_, cache_bytes_allowed(settings));
  } catch (const Error&) {
    setup_.after_closing();
    throw;
  }
  port->registrations().suspend(cache_suspended_);
  timer_ = std::move(timer);
  control_events.add(timer_.get(), EPOLLIN, this);
}

std::uint16_t Transport::listen(std::uint32_t address, const Settings& settings) {
  allows_tcp = settings.allow_tcp;
  // A pause or a move may have to wait for it.
  probing_time_max = Duration(settings.operation_timeout) / 4;
  if (!port) open(settings);
  return sockets_.open_listener(listener_, address);
}

void Transport::stop_listening() {
  listener_.reset();
  on_closed();
}

void Transport::on_closed() {
  if (!port || listener_ || handshakes_ > 0 || open_count > 0) return;
  disarm();
  control_events.remove(timer_.get());
  timer_.reset();
  ticking_ = false;
  unreached_hosts.clear();
  port.reset();
  setup_.after_closing();
}

std::unique_ptr<Connection> Transport::dial(std::uint32_t address, std::uint16_t tcp_port) {
  Fd socket = port ? sockets_.connect(address, tcp_port) : Fd();
  return socket ? std::make_unique<Handshake>(*this, std::move(socket), address) : nullptr;
}

std::unique_ptr<Connection> Transport::accept() {
  Fd socket = listener_ ? listener_->accept() : Fd();
  return socket ? std::make_unique<Handshake>(*this, std::move(socket), 0) : nullptr;
}

void Transport::suspend_cache(bool suspended) {
  cache_suspended_ = suspended;
  if (port) port->registrations().suspend(suspended);
}

bool Transport::poll() {
  bool happened = port->poll();
  for (Channel& channel : busy) happened |= channel.advance();
  active_ |= happened;
  return happened;
}

void Transport::flush() {
  for (Channel& channel : busy) channel.flush();
}

void Transport::arm() {
  if (!has_channels()) return;
  Endpoint& endpoint = port->endpoint();
  if (!std::exchange(armed_, true) && endpoint.wait_descriptor() >= 0) {
    control_events.add(endpoint.wait_descriptor(), EPOLLIN, nullptr);
  }
  if (!endpoint.try_wait() || !busy.empty() || !port->is_ready()) tick_soon();
}

void Transport::disarm() {
  if (!std::exchange(armed_, false)) return;
  if (const int waited = port->endpoint().wait_descriptor(); waited >= 0) {
    control_events.remove(waited);
  }
}

void Transport::on_busy() {
  active_ = true;
  if (armed_) tick_soon();
}

void Transport::tick_soon() {
  const Instant now = Clock::now();
  if (std::exchange(active_, false)) quiet_since_ = now;
  const Duration delay = std::clamp<Duration>((now - quiet_since_) / 8, tick_least, tick_most);
  if (ticking_ && tick_ <= now + delay) return;
  ticking_ = true;
  tick_ = now + delay;
  const itimerspec once{{}, {0, std::chrono::nanoseconds(delay).count()}};
  ::timerfd_settime(timer_.get(), 0, &once, nullptr);
}

}  // namespace shoal::transport::ofi
