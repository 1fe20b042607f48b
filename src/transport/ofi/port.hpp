// An open endpoint and its buffers, which all of a process's streams share.
//
// A packet carries the random token of the stream that it is for. A peer learns that only after it
// has proved the job's secret, and any other packet is dropped.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "base/mapping.hpp"
#include "transport/ofi/registration_cache.hpp"

namespace shoal::transport::ofi {

class Stream;

struct PacketHead {
  enum class Kind : std::uint32_t {
    probe,     // out of sequence: does the fabric lead to the peer, and back?
    bytes,     // of the stream
    loan,      // the stream goes on with the RemoteMemory in the body
    taken,     // the loan has been read
    declined,  // its bytes are to come in packets
  };

  std::uint64_t token = 0;
  std::uint32_t sequence = 0;
  Kind kind = Kind::bytes;
};

// A buffer, and the operation on it. It names its stream by token, for it may outlive the stream.
struct Packet : Operation {
  // The most that ofi_rxm is told to send in one piece.
  static constexpr std::size_t capacity = 8 << 10;
  enum class Use : std::uint8_t { receive, send, probe, read };

  Room room() const { return {data + bytes, capacity - bytes}; }

  std::byte* data = nullptr;
  const Registration* memory = nullptr;
  std::size_t bytes = 0;
  Use use = Use::receive;
  std::uint64_t owner = 0;
  std::unique_ptr<std::byte[]> landing = {};  // of a read, if not in the program's memory
};

class Port {
 public:
  // Throws an Error.
  Port(std::unique_ptr<Endpoint> endpoint, BufferPool* pool, std::size_t cache_bytes_max);
  Port(const Port&) = delete;
  ~Port();

  Endpoint& endpoint() { return *endpoint_; }
  RegistrationCache& registrations() { return registrations_; }

  // Returns the stream's token.
  std::uint64_t enter(Stream& stream);
  void leave(std::uint64_t token) { streams_.erase(token); }
  // An address outlives its last user for a while, and so does the provider's connection.
  std::optional<PeerAddress> hold_peer(const std::string& name);
  void let_go_of_peer(const std::string& name);

  // Throws an Error if no more memory can be registered.
  Packet& new_packet(Packet::Use use, std::uint64_t owner);
  void free_packet(Packet& packet);
  // Then only a stream with nothing under way should take one.
  bool is_short_of_packets() const { return packets_in_use_ >= packets_in_use_plenty; }

  // Says whether anything happened.
  bool poll();
  // Whether every receive is posted.
  bool is_ready() const { return unposted_.empty(); }

 private:
  static constexpr std::size_t packets_in_use_plenty = 512;

  // Gives the pool's buffers back.
  struct Borrowed {
    ~Borrowed();
    BufferPool* pool;
    std::vector<Room> buffers;
  };
  struct KnownPeer {
    PeerAddress address = 0;
    std::size_t users = 0;
  };

  void add_packets(Room memory, std::vector<Packet*>& to);
  Room new_memory(std::size_t packets);
  void post_receives();
  void complete(Packet& packet, const Completion& completion);
  Stream* find(std::uint64_t token) const;

  // In the order that lets each go before what it needs.
  Borrowed borrowed_;
  std::vector<Mapping> own_memory_;
  std::deque<Packet> packets_;
  std::unique_ptr<Endpoint> endpoint_;
  std::vector<std::unique_ptr<Registration>> registered_;
  RegistrationCache registrations_;

  std::vector<Packet*> unposted_;
  std::vector<Packet*> free_;
  std::size_t packets_in_use_ = 0;
  std::unordered_map<std::uint64_t, Stream*> streams_;
  std::map<std::string, KnownPeer> peers_;
  std::deque<std::string> idle_peers_;  // the oldest first
};

}  // namespace shoal::transport::ofi
