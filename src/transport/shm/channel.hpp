// A pair of rings, and the socket by which each side wakes the other.
#pragma once

#include <vector>

#include "base/mapping.hpp"
#include "transport/shm/copier.hpp"
#include "transport/shm/ring.hpp"
#include "transport/socket.hpp"

namespace shoal::transport::shm {

class Channel;

// What the channels of one process share.
struct Hub {
  Poller& control_events;
  bool crowded;  // ranks take turns on the cores
  std::vector<Channel*> channels;
};

class Channel final : public transport::Channel, Watcher {
 public:
  enum class Side : std::uint8_t { dialler, acceptor };

  Channel(Mapping memory, RingShape shape, Side side, Fd socket, Hub& hub, Reader& reader);
  // One ring, from this process to itself.
  Channel(Mapping memory, RingShape shape, Hub& hub, Reader& reader);
  ~Channel() override;

  bool shares_memory() const override { return true; }

  bool write_whole(const void* head, Bytes body) override;
  std::optional<std::size_t> write(const void* head, Bytes body) override;
  Room reserve(const void* head, std::size_t bytes) override;
  void commit(std::size_t bytes) override;
  void alert() override;
  void shut_down() override;

  bool poll(bool thorough) { return (in_.has_input() || hung_up_) && read(thorough); }
  // Says whether a flag had to be set.
  bool arm();
  void disarm();

 private:
  void notice(std::uint32_t events) override;
  bool read(bool thorough);
  std::byte* claim(std::size_t bytes);
  void publish(const void* head, std::size_t bytes);
  void wake_if_set(std::atomic<std::uint32_t>& asleep);
  std::size_t piece_for(std::size_t bytes) const;

  RingReader in_;
  bool hung_up_ = false;
  bool refused_write_ = false;
  RingWriter out_;
  Reader& reader_;
  const void* reserved_head_ = nullptr;
  Copier copier_;
  Mapping memory_;
  WatchedSocket socket_;
  Hub& hub_;
};

}  // namespace shoal::transport::shm
