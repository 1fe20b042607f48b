#include "transport/shm/channel.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <bit>
#include <cerrno>

#include "base/bytes.hpp"

namespace shoal::transport::shm {
namespace {

// So that one busy peer cannot keep the others waiting.
constexpr int pieces_per_poll = 64;
// A shorter body is soon copied aside.
constexpr std::size_t deferred_bytes_least = 4 << 10;

constexpr std::size_t piece_bytes_least = 4 << 10;
constexpr std::size_t piece_bytes_most = 64 << 10;

std::byte* ring_at(const Mapping& memory, RingShape shape, bool second) {
  return memory.data() + (second ? shape.total_bytes() : 0);
}

}  // namespace

Channel::Channel(Mapping memory, RingShape shape, Side side, Fd socket, Hub& hub, Reader& reader)
    : in_(ring_at(memory, shape, side == Side::dialler), shape),
      out_(ring_at(memory, shape, side == Side::acceptor), shape),
      reader_(reader),
      memory_(std::move(memory)),
      socket_(std::move(socket), hub.control_events, EPOLLIN, *this),
      hub_(hub) {
  hub_.channels.push_back(this);
}

Channel::Channel(Mapping memory, RingShape shape, Hub& hub, Reader& reader)
    : in_(memory.data(), shape),
      out_(memory.data(), shape),
      reader_(reader),
      memory_(std::move(memory)),
      hub_(hub) {
  hub_.channels.push_back(this);
}

Channel::~Channel() { std::erase(hub_.channels, this); }

inline std::byte* Channel::claim(std::size_t bytes) {
  std::byte* place = out_.claim(bytes);
  refused_write_ = place == nullptr;
  return place;
}

// No fence stands between a store to the ring and this load, for it would cost a cache miss for
// each message. So a sleeper can miss one wake-up, just as it sets its flag: see Network::arm.
inline void Channel::wake_if_set(std::atomic<std::uint32_t>& asleep) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (asleep.load(std::memory_order_relaxed) != 0) [[unlikely]] {
    asleep.store(0);
    alert();
  }
}

inline void Channel::publish(const void* head, std::size_t bytes) {
  out_.publish(head, bytes);
  wake_if_set(out_.header().reader_asleep);
}

bool Channel::write_whole(const void* head, Bytes body) {
  std::byte* place = claim(body.size());
  if (!place) return false;
  if (body.size() < Copier::bytes_least) {
    copy_bytes(place, body.data(), body.size());
  } else {
    copier_.copy(place, body.data(), body.size());
  }
  publish(head, body.size());
  return true;
}

// A reader with a core of its own copies one piece out while the writer copies the next one in.
std::size_t Channel::piece_for(std::size_t bytes) const {
  const std::size_t wanted =
      std::clamp(hub_.crowded ? bytes : std::bit_floor(bytes / 8), piece_bytes_least,
                 std::min(piece_bytes_most, out_.piece_bytes_max()));
  return std::min(wanted, bytes);
}

std::optional<std::size_t> Channel::write(const void* head, Bytes body) {
  const std::size_t piece = piece_for(body.size());
  std::optional<std::size_t> taken;
  do {
    const Bytes part = body.first(std::min(piece, body.size()));
    if (!write_whole(std::exchange(head, nullptr), part)) break;
    taken = taken.value_or(0) + part.size();
    body = body.subspan(part.size());
  } while (!body.empty());
  return taken;
}

Room Channel::reserve(const void* head, std::size_t bytes) {
  const std::size_t piece = piece_for(bytes);
  std::byte* place = claim(piece);
  reserved_head_ = head;
  return {place, place ? piece : 0};
}

void Channel::commit(std::size_t bytes) { publish(reserved_head_, bytes); }

// If the socket is full, the other side has wake-ups enough.
void Channel::alert() {
  const char bell = 0;
  if (socket_.get() >= 0) ::send(socket_.get(), &bell, 1, MSG_NOSIGNAL);
}

void Channel::shut_down() { ::shutdown(socket_.get(), SHUT_WR); }

bool Channel::read(bool thorough) {
  if (!in_.has_input()) {
    hung_up_ = false;
    reader_.ended();
    return true;
  }
  int pieces = 0;
  do {
    if (in_.next_starts_frame_of(deferred_bytes_least) && !thorough && !reader_.expects_input())
      break;
    ++pieces;
  } while (in_.deliver(reader_) && pieces < pieces_per_poll && in_.has_input());
  if (pieces == 0) return false;
  wake_if_set(in_.header().writer_asleep);
  return true;
}

void Channel::notice(std::uint32_t) {
  std::array<char, 256> bells;
  ssize_t got = 0;
  while ((got = ::recv(socket_.get(), bells.data(), bells.size(), 0)) > 0) {
  }
  if (got == 0 || errno != EAGAIN) hung_up_ = true;
}

bool Channel::arm() {
  if (socket_.get() < 0) return false;
  bool changed = in_.header().reader_asleep.exchange(1) == 0;
  if (refused_write_) changed |= out_.header().writer_asleep.exchange(1) == 0;
  return changed;
}

void Channel::disarm() {
  in_.header().reader_asleep.store(0, std::memory_order_relaxed);
  out_.header().writer_asleep.store(0, std::memory_order_relaxed);
}

}  // namespace shoal::transport::shm
