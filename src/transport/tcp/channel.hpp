// A TCP connection as a channel.
//
// A large body goes between the program's memory and the socket with no copy of ours. A small frame
// goes out at once, but those that follow hard on it are gathered and sent with one system call.
#pragma once

#include <vector>

#include "base/clock.hpp"
#include "base/list.hpp"
#include "transport/socket.hpp"

namespace shoal::transport::tcp {

class Channel;
struct Open;
struct Readable;
struct Written;

// What the channels of one process share.
struct Hub {
  explicit Hub(Burst& network_burst) : burst(network_burst) {}

  Poller events;
  List<Channel, Open> open;
  List<Channel, Readable> readable;
  List<Channel, Written> written;  // since the last flush, or with output left over
  std::size_t open_count = 0;
  Burst& burst;
  std::vector<std::byte> staging;
};

class Channel final : public transport::Channel,
                      Watcher,
                      public ListNode<Open>,
                      public ListNode<Readable>,
                      public ListNode<Written> {
 public:
  Channel(Fd socket, Hub& hub, Reader& reader);
  ~Channel() override;

  bool write_whole(const void* head, Bytes body) override;
  std::optional<std::size_t> write(const void* head, Bytes body) override;
  Room reserve(const void* head, std::size_t bytes) override;
  void commit(std::size_t bytes) override;
  void alert() override { flush(); }
  void shut_down() override;

  // Both say whether anything happened.
  bool read();
  bool flush();

 private:
  void notice(std::uint32_t events) override;
  std::size_t held_bytes() const { return output_end_ - output_begin_; }
  std::byte* output_room(const void* head, std::size_t bytes);
  std::size_t send(Bytes body);
  void end_input();

  Hub& hub_;
  Reader& reader_;
  WatchedSocket socket_;
  std::vector<std::byte> output_;
  std::size_t output_begin_ = 0;
  std::size_t output_end_ = 0;
  Instant last_sent_;
  bool shutting_down_ = false;
  bool hanging_up_ = false;
  bool input_ended_ = false;
};

}  // namespace shoal::transport::tcp
