// Ordered bytes to and from one peer, over a Port.
//
// They travel in numbered packets. A long body is lent instead: the peer reads it by RDMA, and
// until it says so, write() takes nothing, so that the engine keeps the body where it is.
#pragma once

#include "transport/ofi/port.hpp"

namespace shoal::transport::ofi {

class Stream {
 public:
  static constexpr std::size_t loan_bytes_least = 64 << 10;

  class Owner {
   public:
    // It is to call advance() soon, and for as long as is_busy().
    virtual void on_busy() = 0;
    // It is to call flush() soon.
    virtual void on_holding() = 0;

   protected:
    ~Owner() = default;
  };

  Stream(Port& port, Reader& reader, Owner& owner);
  Stream(const Stream&) = delete;
  ~Stream();

  std::uint64_t token() const { return token_; }
  // Before anything is sent. False if the provider does not take the name.
  bool aim(const std::string& name, std::uint64_t token);
  // False if it could not be sent just now.
  bool send_probe();
  // Whether one has come since the last call.
  bool take_probe() { return std::exchange(probed_, false); }

  // As in Channel.
  bool write_whole(const void* head, Bytes body);
  std::optional<std::size_t> write(const void* head, Bytes body);
  Room reserve(const void* head, std::size_t bytes);
  void commit(std::size_t bytes);

  // Both say whether anything was posted.
  bool flush();
  bool advance();
  // Whether it waits for something that the provider may announce by no event.
  bool is_busy() const {
    return !queued_.empty() || sends_ > 0 || loan_ == Loan::out || read_source_.bytes > 0;
  }
  // Why the stream has a hole, or null.
  const char* failure() const { return failure_; }
  std::uint32_t packets_written() const { return written_; }
  std::uint32_t packets_read() const { return expected_; }

  // For the port.
  void on_packet(const PacketHead& head, Bytes body);
  void on_completion(const Packet& packet, const char* error);

 private:
  using Kind = PacketHead::Kind;
  enum class Loan : std::uint8_t { none, out, taken };
  struct Early {
    Kind kind;
    std::vector<std::byte> body;
  };

  Packet& begin_packet(Kind kind);
  Room room_for(const void* head, std::size_t bytes_least);
  void send_note(Kind kind, Bytes body);
  bool lend(Bytes body);
  void take_in(Kind kind, Bytes body);
  void begin_read(const RemoteMemory& source);
  bool post_read();
  void end_read(const Packet& packet);
  void break_off(const char* cause);

  Port& port_;
  Reader& reader_;
  Owner& owner_;
  const std::uint64_t token_;
  std::string peer_name_;
  PeerAddress peer_ = 0;
  std::uint64_t peer_token_ = 0;
  bool probed_ = false;
  const char* failure_ = nullptr;

  std::vector<Packet*> queued_;  // not yet posted
  Packet* open_ = nullptr;       // the last of those, if bytes may be added to it
  std::size_t sends_ = 0;        // posted, and not complete
  std::uint32_t written_ = 0;
  Loan loan_ = Loan::none;
  std::size_t loan_bytes_ = 0;
  std::shared_ptr<const Registration> loan_memory_;
  std::size_t bytes_to_copy_ = 0;  // of a loan that came to nothing

  std::uint32_t expected_ = 0;
  // Sends are matched in order, but need not complete so.
  std::map<std::uint32_t, Early> early_;
  RemoteMemory read_source_;
  std::byte* read_target_ = nullptr;
  std::shared_ptr<const Registration> read_memory_;
  Packet* unposted_read_ = nullptr;
};

}  // namespace shoal::transport::ofi
