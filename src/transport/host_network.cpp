#include "transport/host_network.hpp"

#include <netinet/in.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "transport/address.hpp"
#include "transport/shm/shm.hpp"
#include "transport/tcp/tcp.hpp"

namespace shoal::transport {
namespace {

// A look at the sockets costs as much as many looks at the rings.
constexpr std::uint32_t ring_polls_per_socket_poll = 16;

class Transports final : public HostNetwork {
 public:
  explicit Transports(const Settings& settings)
      : settings_(settings), shm_(control_events_), tcp_(control_events_, burst_) {}

  std::vector<std::uint8_t> listen(Reach reach) override {
    stop_listening();
    if (reach == Reach::nobody) return encode(own_);
    if (settings_.allow_shm) own_.shm_name = shm_.listen();
    if (reach == Reach::other_hosts) {
      listen_to_other_hosts();
    } else if (!settings_.allow_shm) {
      own_.tcp_hosts = {INADDR_LOOPBACK};
      own_.tcp_port = tcp_.listen(INADDR_LOOPBACK);
    }
    return encode(own_);
  }

  void stop_listening() override {
    shm_.stop_listening();
    tcp_.stop_listening();
    own_ = {};
  }

  void set_netmask(const std::optional<Ipv4Network>& netmask) override {
    settings_.netmask = netmask;
  }
  void suit(std::uint32_t local_ranks, bool crowded) override { shm_.suit(local_ranks, crowded); }
  int event_descriptor() const override { return control_events_.descriptor(); }

  std::vector<Route> routes(std::span<const std::uint8_t> address, bool same_host) override {
    const Address theirs = decode_address(address);
    if (same_host && own_.shm_name != 0 && theirs.shm_name != 0) {
      return {{Route::Kind::shm, theirs.shm_name}};
    }
    std::vector<Route> found;
    if (own_.tcp_port == 0 || theirs.tcp_port == 0) return found;
    for (const auto host : order_candidates(theirs.tcp_hosts, networks_, tcp_.last_reached())) {
      found.push_back({Route::Kind::tcp, host, theirs.tcp_port});
    }
    return found;
  }

  std::string describe(const Route& route) const override {
    if (route.kind == Route::Kind::shm) return "shared memory";
    return text("{}:{}", address_text(route.place), route.port);
  }

  std::unique_ptr<Connection> dial(const Route& route) override {
    return route.kind == Route::Kind::shm ? shm_.dial(route.place)
                                          : tcp_.dial(route.place, route.port);
  }

  std::unique_ptr<Connection> accept() override {
    auto connection = shm_.accept();
    return connection ? std::move(connection) : tcp_.accept();
  }

  std::unique_ptr<Channel> open_loop(Reader& reader) override { return shm_.open_loop(reader); }

  bool poll(Effort effort) override {
    const bool happened = shm_.poll(effort == Effort::thorough);
    if (!tcp_.has_channels()) return happened;
    const bool sockets_due = effort != Effort::glance || burst_ == Burst::holding ||
                             !shm_.has_channels() ||
                             ++ring_polls_ % ring_polls_per_socket_poll == 0;
    return (sockets_due && tcp_.poll()) || happened;
  }

  void collect_events() override { control_events_.collect(); }
  void flush() override { tcp_.flush(); }

  bool arm() override {
    tcp_.arm();
    return shm_.arm();
  }

  void disarm() override {
    tcp_.disarm();
    shm_.disarm();
  }

 private:
  void listen_to_other_hosts() {
    if (!settings_.allow_tcp) {
      fail(ErrorClass::arg, "the job spans several hosts, but SHOAL_TRANSPORTS does not allow tcp");
    }
    networks_ = local_networks();
    for (const Ipv4Network& network : networks_) own_.tcp_hosts.push_back(network.address);
    if (own_.tcp_hosts.empty() || settings_.netmask) own_.tcp_hosts.push_back(INADDR_LOOPBACK);
    if (!settings_.netmask) {
      own_.tcp_port = tcp_.listen(INADDR_ANY);
      return;
    }
    const Ipv4Network wanted = *settings_.netmask;
    const auto chosen =
        std::ranges::find_if(own_.tcp_hosts, [&](auto host) { return wanted.contains(host); });
    if (chosen == own_.tcp_hosts.end()) {
      fail(ErrorClass::arg, "no interface of this host is in {}/{}, which SHOAL_NETMASK names",
           address_text(wanted.address), std::popcount(wanted.mask));
    }
    own_.tcp_hosts = {*chosen};
    own_.tcp_port = tcp_.listen(own_.tcp_hosts.front());
  }

  Settings settings_;
  Poller control_events_;
  shm::Transport shm_;
  tcp::Transport tcp_;
  std::uint32_t ring_polls_ = 0;
  Address own_;
  std::vector<Ipv4Network> networks_;
};

}  // namespace

std::unique_ptr<HostNetwork> HostNetwork::create(const Settings& settings) {
  return std::make_unique<Transports>(settings);
}

}  // namespace shoal::transport
