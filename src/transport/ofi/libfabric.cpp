// An Endpoint on libfabric. Of the library's functions only these few are symbols; the others are
// inline calls through its objects.
#include "base/error.hpp"
#include "transport/ofi/fabric.hpp"

#ifndef SHOAL_HAS_LIBFABRIC

namespace shoal::transport::ofi {

void require_support() {
  fail(ErrorClass::other, "this build of Shoal was made without libfabric's headers");
}

std::unique_ptr<Endpoint> open_endpoint(const Library&, const Wish&) { return nullptr; }

}  // namespace shoal::transport::ofi

#else

#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <cstring>

#include "base/secret.hpp"

namespace shoal::transport::ofi {
namespace {

static_assert(sizeof(Operation) == sizeof(fi_context2));

// Later releases only add to the ends of its structures, all of which the library allocates.
constexpr std::uint32_t interface_version = FI_VERSION(1, 15);
constexpr std::uint64_t read_capabilities = FI_RMA | FI_READ | FI_REMOTE_READ;

struct Functions {
  explicit Functions(const Library& library) {
    const auto find = [&]<class Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(library.symbol(name));
    };
    find(version, "fi_version");
    find(getinfo, "fi_getinfo");
    find(freeinfo, "fi_freeinfo");
    find(dupinfo, "fi_dupinfo");
    find(fabric, "fi_fabric");
    find(strerror, "fi_strerror");
  }

  decltype(fi_version)* version = nullptr;
  decltype(fi_getinfo)* getinfo = nullptr;
  decltype(fi_freeinfo)* freeinfo = nullptr;
  decltype(fi_dupinfo)* dupinfo = nullptr;
  decltype(fi_fabric)* fabric = nullptr;
  decltype(fi_strerror)* strerror = nullptr;
};

using Infos = std::unique_ptr<fi_info, void (*)(fi_info*)>;

struct CloseObject {
  void operator()(auto* object) const { ::fi_close(&object->fid); }
};
template <class Object>
using Owned = std::unique_ptr<Object, CloseObject>;

// Choosing a provider.

// "verbs" of "verbs;ofi_rxm".
std::string_view core_provider(const fi_info& info) {
  const std::string_view name = info.fabric_attr->prov_name;
  return name.substr(0, name.find(';'));
}

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

// psm3 runs over Ethernet sockets too.
bool runs_on_sockets(const fi_info& info) {
  return is_among(core_provider(info), {"tcp", "net", "sockets", "udp", "psm3"});
}

bool is_acceptable(const fi_info& info, const Wish& wish) {
  const std::string_view core = core_provider(info);
  if (!wish.provider.empty()) return is_among(wish.provider, {core, info.fabric_attr->prov_name});
  const std::string_view name = info.fabric_attr->prov_name;
  // These reach no other host, need setting up, or are experiments.
  if (is_among(core, {"shm", "sm2", "lnx", "ofi_mrail"}) || name.ends_with("ofi_rxd")) return false;
  return !runs_on_sockets(info) || (wish.takes_software && core == "tcp");
}

// Among equals, libfabric lists the quickest first.
auto merit_of(const fi_info& info, const Wish& wish) {
  const auto* const source = static_cast<const sockaddr_in*>(info.src_addr);
  const bool is_socket_address =
      info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN ||
      info.addr_format == FI_SOCKADDR_IN6 || info.addr_format == FI_SOCKADDR_IB;
  const bool is_ipv4 = is_socket_address && source && source->sin_family == AF_INET;
  const std::uint32_t address = is_ipv4 ? ntohl(source->sin_addr.s_addr) : 0;
  return std::tuple(!runs_on_sockets(info), is_ipv4 || !is_socket_address,
                    is_ipv4 && wish.network && wish.network->contains(address),
                    address >> 24 != IN_LOOPBACKNET);
}

Infos ask_for_providers(const Functions& functions, const Wish& wish, std::uint64_t capabilities) {
  const Infos hints(functions.dupinfo(nullptr), functions.freeinfo);
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_MSG | FI_SEND | FI_RECV | capabilities;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  if (!wish.provider.empty()) hints->fabric_attr->prov_name = ::strdup(wish.provider.c_str());
  fi_info* found = nullptr;
  functions.getinfo(interface_version, nullptr, nullptr, 0, hints.get(), &found);
  return {found, functions.freeinfo};
}

fi_info* best_of(const Infos& infos, const Wish& wish) {
  fi_info* best = nullptr;
  for (fi_info* info = infos.get(); info; info = info->next) {
    if (!is_acceptable(*info, wish)) continue;
    if (!best || merit_of(*info, wish) > merit_of(*best, wish)) best = info;
  }
  return best;
}

// FNV-1a, of what must be the same at both ends.
std::uint32_t kind_of(const fi_info& info) {
  std::uint32_t hash = 2166136261;
  for (const char letter : text("{} {} {} {}", info.fabric_attr->prov_name, info.ep_attr->protocol,
                                info.ep_attr->protocol_version, info.addr_format)) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619;
  }
  return hash | 1;
}

// The endpoint.

struct MemoryRegion final : Registration {
  Owned<fid_mr> region;
};

class RdmEndpoint final : public Endpoint {
 public:
  RdmEndpoint(const Functions& functions, fi_info& info, const NewDescriptors& descriptors)
      : functions_(functions), memory_mode_(info.domain_attr->mr_mode) {
    traits_ = {
        .release = text("{}.{}", FI_MAJOR(functions.version()), FI_MINOR(functions.version())),
        .provider = info.fabric_attr->prov_name,
        .domain = info.domain_attr->name ? info.domain_attr->name : "",
        .kind = kind_of(info),
        .read_bytes_max = info.caps & FI_RMA ? info.ep_attr->max_msg_size : 0,
        .pins = (memory_mode_ & FI_MR_ALLOCATED) && !runs_on_sockets(info),
        .uses_sockets = runs_on_sockets(info)};
    const std::size_t key_bytes = info.domain_attr->mr_key_size;
    if (key_bytes > 0 && key_bytes < sizeof key_mask_) key_mask_ = (1ULL << 8 * key_bytes) - 1;

    make(fabric_, "fi_fabric",
         [&](auto made) { return functions.fabric(info.fabric_attr, made, nullptr); });
    make(domain_, "fi_domain",
         [&](auto made) { return ::fi_domain(fabric_.get(), &info, made, nullptr); });
    fi_av_attr table{};
    table.type = info.domain_attr->av_type;
    make(peers_, "fi_av_open",
         [&](auto made) { return ::fi_av_open(domain_.get(), &table, made, nullptr); });
    open_queue();
    make(endpoint_, "fi_endpoint",
         [&](auto made) { return ::fi_endpoint(domain_.get(), &info, made, nullptr); });
    check(::fi_ep_bind(endpoint_.get(), &peers_->fid, 0), "fi_ep_bind");
    check(::fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    // This is where a queue turns out to be too large for the device.
    check(::fi_enable(endpoint_.get()), "fi_enable", ErrorClass::no_mem);
    check(::fi_getname(&endpoint_->fid, name_.data(), &name_bytes_), "fi_getname");
    traits_.descriptors = descriptors.claim();
  }

  Bytes name() const override { return {name_.data(), name_bytes_}; }

  // The provider reads as many bytes as its own name has.
  std::optional<PeerAddress> add_peer(Bytes name) override {
    std::array<std::byte, name_bytes_max + 1> padded{};
    std::ranges::copy(name.first(std::min(name.size(), name_bytes_max)), padded.begin());
    fi_addr_t peer = FI_ADDR_NOTAVAIL;
    if (::fi_av_insert(peers_.get(), padded.data(), 1, &peer, 0, nullptr) != 1) return std::nullopt;
    return peer;
  }

  void remove_peer(PeerAddress peer) override { ::fi_av_remove(peers_.get(), &peer, 1, 0); }

  std::unique_ptr<Registration> register_memory(Bytes memory, Access access) override {
    auto made = std::make_unique<MemoryRegion>();
    if (access != Access::read_source && !(memory_mode_ & FI_MR_LOCAL)) return made;
    const std::uint64_t rights = access == Access::messages      ? FI_SEND | FI_RECV
                                 : access == Access::read_target ? FI_READ
                                                                 : FI_REMOTE_READ;
    // A key that cannot be guessed, where it is ours to choose.
    const std::uint64_t key = memory_mode_ & FI_MR_PROV_KEY ? 0 : random_number() & key_mask_;
    fid_mr* region = nullptr;
    if (::fi_mr_reg(domain_.get(), memory.data(), memory.size(), rights, 0, key, 0, &region,
                    nullptr) != 0) {
      return nullptr;
    }
    made->region.reset(region);
    if ((memory_mode_ & FI_MR_ENDPOINT) &&
        (::fi_mr_bind(region, &endpoint_->fid, 0) != 0 || ::fi_mr_enable(region) != 0)) {
      return nullptr;
    }
    made->descriptor = ::fi_mr_desc(region);
    made->key = ::fi_mr_key(region);
    if (!(memory_mode_ & FI_MR_VIRT_ADDR)) {
      made->origin = reinterpret_cast<std::uintptr_t>(memory.data());
    }
    return made;
  }

  Posted receive(Room room, const Registration& memory, Operation& operation) override {
    return outcome_of(::fi_recv(endpoint_.get(), room.data(), room.size(), memory.descriptor,
                                FI_ADDR_UNSPEC, &operation));
  }

  Posted send(PeerAddress to, Bytes message, const Registration& memory,
              Operation& operation) override {
    return outcome_of(::fi_send(endpoint_.get(), message.data(), message.size(), memory.descriptor,
                                to, &operation));
  }

  Posted read(PeerAddress from, const RemoteMemory& source, std::byte* target,
              const Registration& memory, Operation& operation) override {
    return outcome_of(::fi_read(endpoint_.get(), target, source.bytes, memory.descriptor, from,
                                source.address, source.key, &operation));
  }

  std::size_t poll(std::span<Completion> completions) override {
    std::array<fi_cq_msg_entry, 32> entries;
    const ssize_t count =
        ::fi_cq_read(queue_.get(), entries.data(), std::min(entries.size(), completions.size()));
    if (count == -FI_EAGAIN) return 0;
    if (count == -FI_EAVAIL) return read_error(completions.front());
    check(count, "fi_cq_read");
    for (ssize_t i = 0; i < count; ++i) {
      completions[i] = {static_cast<Operation*>(entries[i].op_context), entries[i].len};
    }
    return count;
  }

  int wait_descriptor() const override { return wait_descriptor_; }

  bool try_wait() override {
    fid* waited = &queue_->fid;
    return wait_descriptor_ >= 0 && ::fi_trywait(fabric_.get(), &waited, 1) == 0;
  }

  void shut() override { endpoint_.reset(); }

 private:
  static Posted outcome_of(ssize_t result) {
    return result == 0 ? Posted::yes : result == -FI_EAGAIN ? Posted::later : Posted::failed;
  }

  void check(ssize_t result, const char* call, ErrorClass error = ErrorClass::other) const {
    if (result >= 0) return;
    fail(error, "{} of libfabric's provider {} on {}: {}", call, traits_.provider, traits_.domain,
         functions_.strerror(static_cast<int>(-result)));
  }

  template <class Object>
  void make(Owned<Object>& owner, const char* call, auto open) {
    Object* made = nullptr;
    check(open(&made), call);
    owner.reset(made);
  }

  void open_queue() {
    fi_cq_attr queue{};
    queue.format = FI_CQ_FORMAT_MSG;
    queue.wait_obj = FI_WAIT_FD;
    make(queue_, "fi_cq_open", [&](auto made) {
      if (::fi_cq_open(domain_.get(), &queue, made, nullptr) == 0) return 0;
      queue.wait_obj = FI_WAIT_NONE;
      return ::fi_cq_open(domain_.get(), &queue, made, nullptr);
    });
    if (queue.wait_obj != FI_WAIT_FD ||
        ::fi_control(&queue_->fid, FI_GETWAIT, &wait_descriptor_) != 0) {
      wait_descriptor_ = -1;
    }
  }

  std::size_t read_error(Completion& completion) {
    // With room for the fields of a later release.
    std::array<fi_cq_err_entry, 2> entry{};
    if (::fi_cq_readerr(queue_.get(), entry.data(), 0) != 1) return 0;
    completion = {static_cast<Operation*>(entry[0].op_context), 0,
                  functions_.strerror(std::abs(entry[0].err))};
    return 1;
  }

  Functions functions_;
  int memory_mode_;
  std::uint64_t key_mask_ = UINT64_MAX;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> peers_;
  Owned<fid_cq> queue_;
  Owned<fid_ep> endpoint_;
  int wait_descriptor_ = -1;
  std::array<std::byte, name_bytes_max> name_{};
  std::size_t name_bytes_ = name_bytes_max;
};

}  // namespace

void require_support() {}

std::unique_ptr<Endpoint> open_endpoint(const Library& library, const Wish& wish) {
  const Functions functions(library);
  if (const std::uint32_t version = functions.version(); version < interface_version) {
    fail(ErrorClass::other, "{} is libfabric {}.{}, and Shoal needs 1.15 or later", library.path(),
         FI_MAJOR(version), FI_MINOR(version));
  }
  for (const std::uint64_t capabilities : {read_capabilities, std::uint64_t{0}}) {
    const Infos infos = ask_for_providers(functions, wish, capabilities);
    fi_info* const best = best_of(infos, wish);
    if (!best) continue;
    const NewDescriptors descriptors;
    try {
      return std::make_unique<RdmEndpoint>(functions, *best, descriptors);
    } catch (const Error&) {
      descriptors.close_socket_pairs();
      throw;
    }
  }
  if (!wish.provider.empty()) {
    fail(ErrorClass::other,
         "libfabric's provider '{}', which SHOAL_OFI_PROVIDER names, is not here",
         printable(wish.provider));
  }
  fail(ErrorClass::other, "libfabric has no provider for this host's {}",
       wish.takes_software ? "network; is FI_PROVIDER set?" : "RDMA device");
}

}  // namespace shoal::transport::ofi

#endif
