// What the engine needs from a transport: ordered byte streams between two processes. A transport
// knows nothing of matching or credit, and holds nothing once a channel is closed.
//
// Everything here is used with the engine's gate held.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace shoal::transport {

namespace shm {
class Channel;
}

using Bytes = std::span<const std::byte>;
using Room = std::span<std::byte>;

// A frame is a head of this size and then a body. Writers take a head whole or not at all.
inline constexpr std::size_t head_bytes = 28;

// Where a channel's bytes go. They come in pieces that may be cut anywhere.
class Reader {
 public:
  // Returns false if the rest can just as well wait for the next poll.
  virtual bool consume(Bytes piece) = 0;
  // The same, from a channel that knows where frames begin. `body` may be only the first part.
  virtual bool consume_frame(const std::byte* head, Bytes body) {
    const bool more = consume({head, head_bytes});
    return body.empty() ? more : consume(body);
  }
  // If not, the next frame would only be copied aside, and had better wait where it is.
  virtual bool expects_input() = 0;
  // Where the next bytes belong, if that is known, so that they need not be staged.
  virtual Room destination() = 0;
  virtual void placed(std::size_t bytes) = 0;
  // The other side has closed or died, and all that it sent has been consumed.
  virtual void ended() = 0;

 protected:
  ~Reader() = default;
};

// A channel must not be destroyed from within a call to its Reader.
class Channel {
 public:
  static constexpr std::size_t whole_body_bytes_max = 4096;

  virtual ~Channel() = default;

  // Takes the whole frame, or nothing. Only rings take a longer body than the size above.
  virtual bool write_whole(const void* head, Bytes body) = 0;
  // Takes `head` (null in the middle of a frame) and says how much of `body` it took too. With no
  // value, it took nothing. The rest must stay where it is, and be offered again.
  virtual std::optional<std::size_t> write(const void* head, Bytes body) = 0;
  // Room for at most `bytes` of a body that the caller makes in place and then commits, all of it.
  // It takes `head` only if the room is not empty.
  virtual Room reserve(const void* head, std::size_t bytes) = 0;
  virtual void commit(std::size_t bytes) = 0;

  // Makes the other side look at the channel soon, even while its program computes.
  virtual void alert() = 0;
  // Ends the outgoing stream, after all that was written.
  virtual void shut_down() = 0;
  // Null unless the other side is on this host, and memory may be shared with it.
  virtual shm::Channel* as_rings() { return nullptr; }
  // Why its input ended, if that was not the other side's doing.
  virtual std::string fault() const { return {}; }
};

// A connection during its handshake. It never blocks, and wakes the control thread when it changes.
class Connection {
 public:
  enum class Outcome : std::uint8_t { done, not_yet, failed };

  virtual ~Connection() = default;

  virtual Outcome send(Bytes greeting) = 0;
  // Reads on into `room`, from `filled`, and never past its end.
  virtual Outcome receive(Room room, std::size_t& filled) = 0;
  // Turns it into a channel. Throws an Error if the host lacks the means.
  virtual std::unique_ptr<Channel> open(Reader& reader) = 0;
};

// One way to reach a process.
struct Route {
  enum class Kind : std::uint8_t { shm, tcp, ofi };
  Kind kind = Kind::shm;
  std::uint64_t place = 0;
  std::uint16_t port = 0;
};

// Where each write costs a system call, small frames that follow hard on another are held back and
// sent together.
enum class Burst : std::uint8_t { none, begun, holding };

// How much a poll may leave undone.
enum class Effort : std::uint8_t {
  glance,    // it may also skip the channels that cost a system call
  expected,  // it may leave long frames that their Reader does not expect
  thorough,
};

// Memory in which a transport may post receives.
class BufferPool {
 public:
  // Empty if none can be spared.
  virtual Room lend() = 0;
  virtual void take_back(Room buffer) = 0;

 protected:
  ~BufferPool() = default;
};

class Network {
 public:
  virtual ~Network() = default;

  // Before it listens. Null says that the pool is about to go, right after the channels.
  virtual void borrow_from(BufferPool* /*pool*/) {}

  // The ways to a published address, the likeliest first.
  virtual std::vector<Route> routes(std::span<const std::uint8_t> address, bool same_host) = 0;
  virtual std::string describe(const Route& route) const = 0;
  // Null if it fails at once.
  virtual std::unique_ptr<Connection> dial(const Route& route) = 0;
  // Null if nobody is calling.
  virtual std::unique_ptr<Connection> accept() = 0;
  // A channel from this process to itself, in its own memory.
  virtual std::unique_ptr<Channel> open_loop(Reader& reader) = 0;

  // Sends what was held back, and hands what has arrived to the readers. Says whether anything
  // happened.
  virtual bool poll(Effort effort) = 0;
  // Takes note of whatever woke the control thread.
  virtual void collect_events() = 0;

  // flush() and poll() send what is held, and end the burst.
  const Burst& burst() const { return burst_; }
  virtual void flush() = 0;

  // While armed, new input, and new room after a write that was refused, wake the control thread.
  // What happened just before arming does not: the caller polls afterwards, and, if arm() returns
  // true, once more a little later.
  virtual bool arm() = 0;
  virtual void disarm() = 0;

 protected:
  Burst burst_ = Burst::none;
};

}  // namespace shoal::transport
