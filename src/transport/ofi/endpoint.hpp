// What the ofi transport needs of libfabric: one reliable, unconnected endpoint (FI_EP_RDM).
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "transport/channel.hpp"

namespace shoal::transport::ofi {

// It stays where it is from its posting until its completion, or until the endpoint is shut.
struct Operation {
  std::array<void*, 8> providers_own{};  // an fi_context2
};

struct Completion {
  Operation* operation = nullptr;
  std::size_t bytes = 0;        // of a receive
  const char* error = nullptr;  // null on success
};

enum class Access : std::uint8_t {
  messages,     // sent from, and received into
  read_target,  // this process reads a peer's memory into it
  read_source,  // a peer reads it
};

// Memory that the provider may use, for as long as this lives.
class Registration {
 public:
  virtual ~Registration() = default;

  // How a peer names that place.
  std::uint64_t address_of(const std::byte* place) const {
    return reinterpret_cast<std::uintptr_t>(place) - origin;
  }

  void* descriptor = nullptr;
  std::uint64_t key = 0;
  std::uintptr_t origin = 0;
};

class Registrar {
 public:
  // Null if it cannot be done, as beyond `ulimit -l`.
  virtual std::unique_ptr<Registration> register_memory(Bytes memory, Access access) = 0;

 protected:
  ~Registrar() = default;
};

struct RemoteMemory {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
  std::uint64_t bytes = 0;
};

using PeerAddress = std::uint64_t;

class Endpoint : public Registrar {
 public:
  static constexpr std::size_t name_bytes_max = 240;

  struct Traits {
    std::string release;  // of libfabric
    std::string provider;
    std::string domain;
    std::uint32_t kind = 0;          // the same for endpoints that speak one protocol, and never 0
    std::size_t read_bytes_max = 0;  // 0: it cannot read a peer's memory
    // A registration holds the pages, is dear, and is what lets the device reach them.
    bool pins = false;
    bool uses_sockets = false;
    std::vector<int> descriptors = {};  // the sockets and the like that it was opened with
  };
  // `later` is a normal result: the queue is full, or the provider is still connecting.
  enum class Posted : std::uint8_t { yes, later, failed };

  virtual ~Endpoint() = default;

  const Traits& traits() const { return traits_; }
  virtual Bytes name() const = 0;
  virtual std::optional<PeerAddress> add_peer(Bytes name) = 0;
  virtual void remove_peer(PeerAddress peer) = 0;

  virtual Posted receive(Room room, const Registration& memory, Operation& operation) = 0;
  virtual Posted send(PeerAddress to, Bytes message, const Registration& memory,
                      Operation& operation) = 0;
  virtual Posted read(PeerAddress from, const RemoteMemory& source, std::byte* target,
                      const Registration& memory, Operation& operation) = 0;
  // Makes progress, and says how many completions it has stored.
  virtual std::size_t poll(std::span<Completion> completions) = 0;

  // Becomes readable when there is progress to make, once try_wait() has returned true. It is -1 if
  // the provider has no such thing.
  virtual int wait_descriptor() const = 0;
  virtual bool try_wait() = 0;

  // Ends every operation. Registrations for reading go before this, and the others after it.
  virtual void shut() = 0;

 protected:
  Traits traits_;
};

}  // namespace shoal::transport::ofi
