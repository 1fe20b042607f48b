#include "transport/host_network.hpp"

#include <netinet/in.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "transport/address.hpp"
#include "transport/ofi/fabric.hpp"
#include "transport/ofi/ofi.hpp"
#include "transport/shm/shm.hpp"
#include "transport/tcp/tcp.hpp"

namespace shoal::transport {
namespace {

// A look at the sockets costs as much as many looks at the rings.
constexpr std::uint32_t ring_polls_per_socket_poll = 16;

class Transports final : public HostNetwork {
 public:
  explicit Transports(const Settings& settings)
      : settings_(settings),
        shm_(control_events_),
        tcp_(control_events_, burst_),
        ofi_(control_events_, tcp_,
             {[this] { return fabric_.open(settings_); }, [this] { fabric_.close(); }}) {}

  void borrow_from(BufferPool* pool) override {
    ofi_.borrow_from(pool);
    if (!pool) ofi_.stop_listening();
  }

  // An open fabric stays open.
  std::vector<std::uint8_t> listen(Reach reach) override {
    shm_.stop_listening();
    tcp_.stop_listening();
    own_ = {};
    if (reach != Reach::nobody && settings_.allow_shm) own_.shm_name = shm_.listen();
    if (reach == Reach::other_hosts) {
      listen_at(choose_own_hosts());
    } else if (reach == Reach::this_host && !settings_.allow_shm) {
      own_.tcp_hosts = {INADDR_LOOPBACK};
      listen_at(INADDR_LOOPBACK);
    }
    if (own_.ofi_port == 0) ofi_.stop_listening();
    return encode(own_);
  }

  void stop_listening() override {
    shm_.stop_listening();
    tcp_.stop_listening();
    ofi_.stop_listening();
    fabric_failed_ = false;
    own_ = {};
  }

  image::FabricUse fabric_use() override {
    const ofi::Endpoint::Traits* const traits = ofi_.traits();
    if (!traits) return {};
    return {.devices = true,
            .sockets = traits->uses_sockets,
            .descriptors = traits->descriptors,
            .library = settings_.allow_tcp ? "" : fabric_.needed_path()};
  }

  void set_being_copied(bool being_copied) override { ofi_.suspend_cache(being_copied); }
  void set_transports(std::string_view list) override { store_transports(settings_, list); }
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
    const bool by_fabric = own_.ofi_port != 0 && own_.ofi_kind == theirs.ofi_kind;
    if (!by_fabric && (own_.tcp_port == 0 || theirs.tcp_port == 0)) return found;
    for (const auto host : order_candidates(theirs.tcp_hosts, networks_, tcp_.last_reached())) {
      found.push_back(by_fabric ? Route{Route::Kind::ofi, host, theirs.ofi_port}
                                : Route{Route::Kind::tcp, host, theirs.tcp_port});
    }
    return found;
  }

  std::string describe(const Route& route) const override {
    if (route.kind == Route::Kind::shm) return "shared memory";
    return text("{}:{}", address_text(route.place), route.port);
  }

  std::unique_ptr<Connection> dial(const Route& route) override {
    if (route.kind == Route::Kind::shm) return shm_.dial(route.place);
    return route.kind == Route::Kind::tcp ? tcp_.dial(route.place, route.port)
                                          : ofi_.dial(route.place, route.port);
  }

  std::unique_ptr<Connection> accept() override {
    auto connection = shm_.accept();
    if (!connection) connection = tcp_.accept();
    return connection ? std::move(connection) : ofi_.accept();
  }

  std::unique_ptr<Channel> open_loop(Reader& reader) override { return shm_.open_loop(reader); }

  bool poll(Effort effort) override {
    const bool happened = shm_.poll(effort == Effort::thorough);
    if (ofi_.has_channels()) return poll_with_fabric(effort) || happened;
    return (tcp_.has_channels() && are_sockets_due(effort) && tcp_.poll()) || happened;
  }

  void collect_events() override { control_events_.collect(); }

  void flush() override {
    tcp_.flush();
    if (ofi_.has_channels()) ofi_.flush();
  }

  bool arm() override {
    tcp_.arm();
    ofi_.arm();
    return shm_.arm();
  }

  void disarm() override {
    tcp_.disarm();
    ofi_.disarm();
    shm_.disarm();
  }

 private:
  bool are_sockets_due(Effort effort) {
    return effort != Effort::glance || burst_ == Burst::holding || !shm_.has_channels() ||
           ++ring_polls_ % ring_polls_per_socket_poll == 0;
  }

  bool poll_with_fabric(Effort effort) {
    if (!are_sockets_due(effort)) return !ofi_.traits()->uses_sockets && ofi_.poll();
    const bool happened = tcp_.has_channels() ? tcp_.poll() : tcp_.flush();
    return ofi_.poll() || happened;
  }

  void listen_at(std::uint32_t address) {
    if (settings_.allow_tcp) own_.tcp_port = tcp_.listen(address);
    if (fabric_failed_ || !ofi::Fabric::is_wanted(settings_)) return;
    try {
      own_.ofi_port = ofi_.listen(address, settings_);
      own_.ofi_kind = ofi_.traits()->kind;
    } catch (const Error& error) {
      if (!settings_.allow_tcp) {
        fail(ErrorClass::other, "SHOAL_TRANSPORTS leaves only ofi, which fails: {}", error.what());
      }
      // Many hosts have an RDMA device that nobody has set up.
      if (!settings_.ofi_provider.empty()) warn(text("{}; TCP is used", error.what()));
      fabric_failed_ = true;
    }
  }

  // Returns the address to listen at.
  std::uint32_t choose_own_hosts() {
    if (!settings_.allow_tcp && !settings_.allow_ofi) {
      fail(ErrorClass::arg,
           "the job spans several hosts, but SHOAL_TRANSPORTS does not allow tcp; add it, or unset "
           "the variable");
    }
    networks_ = local_networks();
    for (const Ipv4Network& network : networks_) own_.tcp_hosts.push_back(network.address);
    if (own_.tcp_hosts.empty() || settings_.netmask) own_.tcp_hosts.push_back(INADDR_LOOPBACK);
    if (!settings_.netmask) return INADDR_ANY;
    const Ipv4Network wanted = *settings_.netmask;
    const auto chosen =
        std::ranges::find_if(own_.tcp_hosts, [&](auto host) { return wanted.contains(host); });
    if (chosen == own_.tcp_hosts.end()) {
      fail(ErrorClass::arg,
           "no interface of this host is in {}/{}, which SHOAL_NETMASK names; unset it, or name a "
           "network that all hosts are in",
           address_text(wanted.address), std::popcount(wanted.mask));
    }
    own_.tcp_hosts = {*chosen};
    return own_.tcp_hosts.front();
  }

  Settings settings_;
  Poller control_events_;
  shm::Transport shm_;
  tcp::Transport tcp_;
  ofi::Fabric fabric_;
  ofi::Transport ofi_;
  bool fabric_failed_ = false;
  std::uint32_t ring_polls_ = 0;
  Address own_;
  std::vector<Ipv4Network> networks_;
};

}  // namespace

std::unique_ptr<HostNetwork> HostNetwork::create(const Settings& settings) {
  return std::make_unique<Transports>(settings);
}

}  // namespace shoal::transport
