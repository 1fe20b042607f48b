#include "transport/shm/channel.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <bit>
#include <cerrno>

namespace shoal::transport::shm {
namespace {

// So that one busy peer cannot keep the others waiting.
constexpr int pieces_per_poll = 64;
// A shorter body is soon copied aside.
constexpr std::size_t deferred_bytes_least = 4 << 10;

}  // namespace

Channel::Channel(Mapping memory, RingShape shape, Side side, Fd socket, Hub& hub, Reader& reader)
    : layout_(memory.data(), shape, side),
      reader_(reader),
      memory_(std::move(memory)),
      socket_(std::move(socket), hub.control_events, EPOLLIN, *this),
      hub_(hub) {
  hub_.channels.push_back(this);
}

Channel::Channel(Mapping memory, RingShape shape, Hub& hub, Reader& reader)
    : layout_(memory.data(), shape, Side::alone),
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

void Channel::wake(std::atomic<std::uint32_t>& asleep) {
  asleep.store(0);
  alert();
}

inline void Channel::publish(const void* head, std::size_t bytes, bool last) {
  out_.publish(head, bytes, last);
  wake_if_set(out_.header().reader_asleep);
}

inline bool Channel::write_piece(const void* head, Bytes body, bool last) {
  std::byte* place = claim(body.size());
  if (!place) return false;
  copier_.copy(place, body.data(), body.size());
  publish(head, body.size(), last);
  return true;
}

bool Channel::write_whole(const void* head, Bytes body) {
  if (body.size() <= piece_bytes_least) return write_piece(head, body, true);
  return out_.has_room_for(body.size(), piece_bytes_least) && write(head, body);
}

// A reader with a core of its own copies one piece out while the writer copies the next one in. It
// waits for the first, and each costs the same to start, so the best size goes with the square
// root.
std::size_t Channel::piece_for(std::size_t bytes) const {
  const std::size_t root = std::size_t{1} << (std::bit_width(bytes | 1) - 1) / 2;
  const std::size_t wanted = std::clamp(hub_.crowded ? bytes : line_bytes * root, piece_bytes_least,
                                        out_.piece_bytes_max());
  return std::min(wanted, bytes);
}

std::optional<std::size_t> Channel::write(const void* head, Bytes body) {
  const std::size_t piece = piece_for(body.size());
  std::optional<std::size_t> taken;
  do {
    const Bytes part = body.first(std::min(piece, body.size()));
    if (!write_piece(std::exchange(head, nullptr), part, part.size() == body.size())) break;
    taken = taken.value_or(0) + part.size();
    body = body.subspan(part.size());
  } while (!body.empty());
  return taken;
}

Room Channel::reserve(const void* head, std::size_t bytes) {
  const std::size_t piece = piece_for(bytes);
  std::byte* place = claim(piece);
  reserved_head_ = head;
  reserved_last_ = piece == bytes;
  return {place, place ? piece : 0};
}

void Channel::commit(std::size_t bytes) { publish(reserved_head_, bytes, reserved_last_); }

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
  for (bool more = true; more && pieces < pieces_per_poll && in_.has_input(); ++pieces) {
    const Piece piece = in_.peek();
    const bool is_long_frame = piece.head && piece.body.size() >= deferred_bytes_least;
    if (is_long_frame && !thorough && !reader_.expects_input()) break;
    if (piece.body.size() >= piece_bytes_least) in_.prefetch_next_slot();
    more = piece.head ? reader_.consume_frame(piece.head, piece.body) : reader_.consume(piece.body);
    in_.pass(piece);
  }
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
