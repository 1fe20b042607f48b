#include "transport/ofi/port.hpp"

#include <cstring>

#include "base/error.hpp"
#include "base/secret.hpp"
#include "transport/ofi/stream.hpp"

namespace shoal::transport::ofi {
namespace {

// What arrives beyond these waits in the provider, so their number changes only speed.
constexpr std::size_t posted_receives = 128;
constexpr std::size_t packets_per_growth = 32;
constexpr std::size_t idle_peers_max = 64;

}  // namespace

Port::Borrowed::~Borrowed() {
  for (const Room buffer : buffers) pool->take_back(buffer);
}

Port::Port(std::unique_ptr<Endpoint> endpoint, BufferPool* pool, std::size_t cache_bytes_max)
    : borrowed_{pool, {}},
      endpoint_(std::move(endpoint)),
      registrations_(*endpoint_, endpoint_->traits().pins ? cache_bytes_max : 0) {
  while (unposted_.size() < posted_receives) {
    const Room lent = pool ? pool->lend() : Room();
    if (!lent.empty()) borrowed_.buffers.push_back(lent);
    add_packets(lent.empty() ? new_memory(posted_receives - unposted_.size()) : lent, unposted_);
  }
  add_packets(new_memory(packets_per_growth), free_);
  post_receives();
}

Port::~Port() {
  registrations_.suspend(true);
  endpoint_->shut();
}

Room Port::new_memory(std::size_t packets) {
  const Mapping& memory = own_memory_.emplace_back(Mapping::anonymous(packets * Packet::capacity));
  return {memory.data(), memory.size()};
}

void Port::add_packets(Room memory, std::vector<Packet*>& to) {
  auto registration = endpoint_->register_memory(memory, Access::messages);
  if (!registration) {
    registrations_.clear();
    registration = endpoint_->register_memory(memory, Access::messages);
  }
  if (!registration) {
    fail(ErrorClass::other, "cannot register memory with {}; is `ulimit -l` too low?",
         endpoint_->traits().domain);
  }
  for (; memory.size() >= Packet::capacity; memory = memory.subspan(Packet::capacity)) {
    Packet& packet = packets_.emplace_back();
    packet.data = memory.data();
    packet.memory = registration.get();
    to.push_back(&packet);
  }
  registered_.push_back(std::move(registration));
}

Packet& Port::new_packet(Packet::Use use, std::uint64_t owner) {
  if (free_.empty()) add_packets(new_memory(packets_per_growth), free_);
  Packet& packet = *free_.back();
  free_.pop_back();
  ++packets_in_use_;
  packet.use = use;
  packet.owner = owner;
  packet.bytes = 0;
  return packet;
}

void Port::free_packet(Packet& packet) {
  packet.landing.reset();
  free_.push_back(&packet);
  --packets_in_use_;
}

std::uint64_t Port::enter(Stream& stream) {
  for (;;) {
    const std::uint64_t token = random_number();
    if (streams_.emplace(token, &stream).second) return token;
  }
}

Stream* Port::find(std::uint64_t token) const {
  const auto found = streams_.find(token);
  return found == streams_.end() ? nullptr : found->second;
}

std::optional<PeerAddress> Port::hold_peer(const std::string& name) {
  auto known = peers_.find(name);
  if (known == peers_.end()) {
    const auto address = endpoint_->add_peer(std::as_bytes(std::span(name)));
    if (!address) return std::nullopt;
    known = peers_.emplace(name, KnownPeer{*address}).first;
  }
  if (known->second.users++ == 0) std::erase(idle_peers_, name);
  return known->second.address;
}

void Port::let_go_of_peer(const std::string& name) {
  if (--peers_.at(name).users > 0) return;
  idle_peers_.push_back(name);
  if (idle_peers_.size() <= idle_peers_max) return;
  endpoint_->remove_peer(peers_.extract(idle_peers_.front()).mapped().address);
  idle_peers_.pop_front();
}

void Port::post_receives() {
  while (!unposted_.empty()) {
    Packet& packet = *unposted_.back();
    const auto posted = endpoint_->receive(packet.room(), *packet.memory, packet);
    if (posted == Endpoint::Posted::later) return;
    if (posted == Endpoint::Posted::failed) {
      fail(ErrorClass::other, "cannot post a receive on {}", endpoint_->traits().domain);
    }
    unposted_.pop_back();
  }
}

void Port::complete(Packet& packet, const Completion& completion) {
  if (packet.use != Packet::Use::receive) {
    Stream* const stream = find(packet.owner);
    if (stream && packet.use != Packet::Use::probe) stream->on_completion(packet, completion.error);
    return free_packet(packet);
  }
  unposted_.push_back(&packet);
  if (completion.error || completion.bytes < sizeof(PacketHead)) return;
  PacketHead head;
  std::memcpy(&head, packet.data, sizeof head);
  if (Stream* const stream = find(head.token)) {
    stream->on_packet(head, Bytes(packet.data, completion.bytes).subspan(sizeof head));
  }
}

bool Port::poll() {
  std::array<Completion, 16> completions;
  const std::size_t count = endpoint_->poll(completions);
  for (const Completion& completion : std::span(completions).first(count)) {
    // A provider also reports the failures of its own operations.
    if (completion.operation) complete(static_cast<Packet&>(*completion.operation), completion);
  }
  post_receives();
  return count > 0;
}

}  // namespace shoal::transport::ofi
