// A pair of rings, and the socket by which each side wakes the other.
#pragma once

#include <vector>

#include "base/copier.hpp"
#include "base/mapping.hpp"
#include "transport/shm/ring.hpp"
#include "transport/socket.hpp"

namespace shoal::transport::shm {

class Channel;

// A body of up to this size is not cut.
inline constexpr std::size_t piece_bytes_least = 8 << 10;

// What the channels of one process share.
struct Hub {
  Poller& control_events;
  bool crowded;  // ranks take turns on the cores
  std::vector<Channel*> channels;
};

class Channel final : public transport::Channel, Watcher {
 public:
  Channel(Mapping memory, RingShape shape, Side side, Fd socket, Hub& hub, Reader& reader);
  // One ring, from this process to itself.
  Channel(Mapping memory, RingShape shape, Hub& hub, Reader& reader);
  ~Channel() override;

  Channel* as_rings() override { return this; }

  bool write_whole(const void* head, Bytes body) override;
  std::optional<std::size_t> write(const void* head, Bytes body) override;
  Room reserve(const void* head, std::size_t bytes) override;
  void commit(std::size_t bytes) override;
  void alert() override;
  void shut_down() override;

  // For the engine's short cuts. They are as in the rings, but wake the other side.
  std::byte* claim_slot() { return out_.claim_slot(); }
  void publish_slot(std::size_t bytes) {
    out_.publish_slot(bytes);
    wake_if_set(out_.header().reader_asleep);
  }
  bool has_input() const { return in_.has_input(); }
  Piece peek() const { return in_.peek(); }
  void pass(const Piece& piece) {
    in_.pass(piece);
    wake_if_set(in_.header().writer_asleep);
  }

  // -1 is for a core that is not known.
  void show_core(int core) { in_.header().reader_core.store(core + 1, std::memory_order_relaxed); }
  int other_sides_core() const {
    return static_cast<int>(out_.header().reader_core.load(std::memory_order_relaxed)) - 1;
  }

  bool poll(bool thorough) { return (in_.has_input() || hung_up_) && read(thorough); }
  // Says whether a flag had to be set.
  bool arm();
  void disarm();

 private:
  void notice(std::uint32_t events) override;
  bool read(bool thorough);
  std::byte* claim(std::size_t bytes);
  void publish(const void* head, std::size_t bytes, bool last);
  bool write_piece(const void* head, Bytes body, bool last);
  // No fence stands between a store to the ring and this load, for it would cost a cache miss for
  // each message. So a sleeper can miss one wake-up, just as it sets its flag: see Network::arm.
  void wake_if_set(std::atomic<std::uint32_t>& asleep) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (asleep.load(std::memory_order_relaxed) != 0) [[unlikely]]
      wake(asleep);
  }
  [[gnu::noinline]] void wake(std::atomic<std::uint32_t>& asleep);
  std::size_t piece_for(std::size_t bytes) const;

  const Layout layout_;
  Cells cells_{layout_};
  RingReader in_{layout_, cells_};
  bool hung_up_ = false;
  bool refused_write_ = false;
  RingWriter out_{layout_, cells_};
  Reader& reader_;
  const void* reserved_head_ = nullptr;
  bool reserved_last_ = false;
  Copier copier_;
  Mapping memory_;
  WatchedSocket socket_;
  Hub& hub_;
};

}  // namespace shoal::transport::shm
