// A pair of rings, and the socket by which each side wakes the other.
#pragma once

#include <vector>

#include "base/mapping.hpp"
#include "transport/shm/copier.hpp"
#include "transport/shm/ring.hpp"
#include "transport/socket.hpp"

namespace shoal::transport::shm {

class Channel final : public transport::Channel, Watcher {
 public:
  enum class Side : std::uint8_t { dialler, acceptor };

  // The channel is in `roster` for as long as it lives.
  Channel(Mapping memory, RingShape shape, Side side, Fd socket, Poller& control_events,
          Reader& reader, std::vector<Channel*>& roster);
  // One ring, from this process to itself.
  Channel(Mapping memory, RingShape shape, Reader& reader, std::vector<Channel*>& roster);
  ~Channel() override;

  bool write_whole(const void* head, Bytes body) override;
  std::optional<std::size_t> write(const void* head, Bytes body) override;
  Room reserve(const void* head, std::size_t bytes) override;
  void commit(std::size_t bytes) override;
  void alert() override;
  void shut_down() override;

  bool poll() { return (in_.has_input() || hung_up_) && read(); }
  // Says whether a flag had to be set.
  bool arm();
  void disarm();

 private:
  void notice(std::uint32_t events) override;
  bool read();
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
  std::vector<Channel*>& roster_;
};

}  // namespace shoal::transport::shm
