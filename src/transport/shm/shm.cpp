#include "transport/shm/shm.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <bit>

#include "base/error.hpp"
#include "base/secret.hpp"

namespace shoal::transport::shm {
namespace {

constexpr std::uint32_t cell_bytes_max = 64 << 10;
// Of the cells of one direction together.
constexpr std::uint32_t bulk_bytes_min = 8 * piece_bytes_least;
// A one-way stream is quickest when a line has left the reader's own cache before it is written
// again.
constexpr std::uint32_t bulk_bytes_max = RingShape::cells_max * cell_bytes_max;
// What one rank's outgoing rings may take together, before each is at its least.
constexpr std::uint32_t bulk_bytes_per_rank = 4 << 20;
// Ranks that share cores share their caches too.
constexpr std::uint32_t bulk_bytes_per_crowded_rank = 1 << 20;

RingShape shape_with(std::uint32_t bulk_bytes) {
  const std::uint32_t cell_bytes = std::min(bulk_bytes / 8, cell_bytes_max);
  return {.slots = std::min(bulk_bytes / 1024, 256U),
          .cells = bulk_bytes / cell_bytes,
          .cell_bytes = cell_bytes};
}

// The size of the memory file tells the side that accepts which shape the dialler chose.
RingShape shape_of(const Fd& memory) {
  struct stat facts {};
  if (memory && ::fstat(memory.get(), &facts) == 0) {
    for (std::uint32_t bytes = bulk_bytes_min; bytes <= bulk_bytes_max; bytes *= 2) {
      const RingShape shape = shape_with(bytes);
      if (static_cast<std::size_t>(facts.st_size) == 2 * shape.total_bytes()) return shape;
    }
  }
  fail(ErrorClass::intern, "a peer sent no shared memory of a known size");
}

struct SocketName {
  explicit SocketName(std::uint64_t number) {
    const std::string name = text("shoal-rank-{:016x}", number);
    name.copy(address.sun_path + 1, name.size());  // the leading NUL makes it abstract
    length = offsetof(sockaddr_un, sun_path) + 1 + name.size();
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t length;
};

bool is_same_user(const Fd& socket) {
  ucred other{};
  socklen_t size = sizeof other;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &other, &size) == 0 &&
         other.uid == ::geteuid();
}

// Another user's call. It is closed already, and counts towards the engine's calls for one turn.
class TurnedAway final : public Connection {
  Outcome send(Bytes) override { return Outcome::failed; }
  Outcome receive(Room, std::size_t&) override { return Outcome::failed; }
  std::unique_ptr<transport::Channel> open(Reader&) override { return {}; }
};

}  // namespace

class Transport::Handshake final : public SocketConnection {
 public:
  // Only the dialler brings `memory`.
  Handshake(Transport& owner, Fd socket, Fd memory)
      : SocketConnection(std::move(socket), owner.hub_.control_events),
        owner_(owner),
        side_(memory ? Side::dialler : Side::acceptor) {
    send_enclosure_ = static_cast<bool>(memory);
    enclosure_ = std::move(memory);
  }

  std::unique_ptr<transport::Channel> open(Reader& reader) override {
    const RingShape shape = shape_of(enclosure_);
    return std::make_unique<Channel>(Mapping::shared(enclosure_, 2 * shape.total_bytes()), shape,
                                     side_, socket_.release(), owner_.hub_, reader);
  }

 private:
  Transport& owner_;
  Side side_;
};

Transport::Transport(Poller& control_events)
    : hub_{control_events, false, {}}, shape_(shape_with(bulk_bytes_max)) {}

void Transport::suit(std::uint32_t local_ranks, bool crowded) {
  hub_.crowded = crowded;
  const std::uint32_t budget = crowded ? bulk_bytes_per_crowded_rank : bulk_bytes_per_rank;
  shape_ = shape_with(std::clamp(std::bit_floor(budget / std::max(local_ranks, 1U)), bulk_bytes_min,
                                 bulk_bytes_max));
}

std::uint64_t Transport::listen() {
  const std::uint64_t number = random_number() | 1;
  const SocketName name(number);
  Fd socket = new_stream_socket(AF_UNIX);
  if (::bind(socket.get(), name.get(), name.length) != 0) {
    fail_with_errno("cannot listen for peers on this host");
  }
  listener_.emplace(std::move(socket), hub_.control_events);
  return number;
}

std::unique_ptr<Connection> Transport::dial(std::uint64_t number) {
  const SocketName name(number);
  Fd socket = new_stream_socket(AF_UNIX);
  if (::connect(socket.get(), name.get(), name.length) != 0 || !is_same_user(socket)) return {};

  Fd memory = new_descriptor([] { return ::memfd_create("shoal-rings", MFD_CLOEXEC); });
  if (!memory || ::ftruncate(memory.get(), static_cast<off_t>(2 * shape_.total_bytes())) != 0) {
    fail_with_errno("cannot make shared memory");
  }
  return std::make_unique<Handshake>(*this, std::move(socket), std::move(memory));
}

std::unique_ptr<Connection> Transport::accept() {
  Fd socket = listener_ ? listener_->accept() : Fd();
  if (!socket) return {};
  if (!is_same_user(socket)) return std::make_unique<TurnedAway>();
  return std::make_unique<Handshake>(*this, std::move(socket), Fd());
}

std::unique_ptr<transport::Channel> Transport::open_loop(Reader& reader) {
  const RingShape shape = shape_with(2 * bulk_bytes_min);
  return std::make_unique<Channel>(Mapping::anonymous(shape.total_bytes()), shape, hub_, reader);
}

bool Transport::arm() {
  bool changed = false;
  for (Channel* channel : hub_.channels) changed |= channel->arm();
  return changed;
}

void Transport::disarm() {
  for (Channel* channel : hub_.channels) channel->disarm();
}

}  // namespace shoal::transport::shm
