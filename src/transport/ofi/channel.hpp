// A channel over the fabric: a Stream, and beside it the TCP connection of the handshake.
//
// That connection is the lifeline. It carries none of the engine's bytes, but ends when the peer
// does, of which an unconnected endpoint tells nothing. The two sides trade cards on it. The
// dialler then probes the fabric, and gives its verdict: if no probe came back, the lifeline itself
// becomes the channel, as on the tcp transport.
#pragma once

#include <set>

#include "transport/ofi/stream.hpp"
#include "transport/tcp/channel.hpp"

namespace shoal::transport::ofi {

class Channel;
struct Busy;

// What the channels of one process share.
class Hub {
 public:
  // After a channel has gone.
  virtual void on_closed() = 0;
  // A channel has become busy.
  virtual void on_busy() = 0;

  Poller& control_events;
  tcp::Hub& tcp;
  bool allows_tcp = false;
  Duration probing_time_max{};
  std::optional<Port> port;
  List<Channel, Busy> busy;
  std::size_t open_count = 0;
  std::set<std::uint32_t> unreached_hosts;  // since the port was opened

 protected:
  Hub(Poller& control, tcp::Hub& tcp_hub) : control_events(control), tcp(tcp_hub) {}
  ~Hub() = default;
};

class Channel final : public transport::Channel, Watcher, Stream::Owner, public ListNode<Busy> {
 public:
  // `dialled` is the peer's host if this side has dialled, and else 0.
  Channel(Fd socket, std::uint32_t dialled, Hub& hub, Reader& reader);
  ~Channel() override;

  bool write_whole(const void* head, Bytes body) override;
  std::optional<std::size_t> write(const void* head, Bytes body) override;
  Room reserve(const void* head, std::size_t bytes) override;
  void commit(std::size_t bytes) override;
  void alert() override;
  void shut_down() override;
  std::string fault() const override { return fault_; }

  // Says whether anything happened. The channel leaves the list when it has nothing to wait for.
  bool advance();
  void flush();

 private:
  enum class State : std::uint8_t { awaiting_card, meeting, on_fabric, on_tcp, ended };

  // All that is said on the lifeline.
  struct Word {
    enum class Kind : std::uint8_t { card, use_fabric, use_tcp, end };

    Kind kind = Kind::card;
    std::uint8_t allows_tcp = 0;
    std::uint16_t name_bytes = 0;
    std::uint32_t packets = 0;  // of an end: how many were written
    std::uint64_t token = 0;
    std::array<char, Endpoint::name_bytes_max> name{};
  };

  void notice(std::uint32_t events) override;
  void on_busy() override;
  void on_holding() override { hub_.tcp.burst = Burst::holding; }

  bool is_meeting() const { return state_ < State::on_fabric; }
  void say(const Word& word);
  bool listen();
  void on_word(const Word& word);
  void on_card(const Word& card);
  bool probe();
  void give_up_on_fabric();
  void turn_to_tcp();
  void end();

  Hub& hub_;
  Reader& reader_;
  const std::uint32_t dialled_;
  WatchedSocket lifeline_;
  State state_ = State::awaiting_card;
  std::optional<Stream> stream_;
  std::unique_ptr<tcp::Channel> tcp_;

  Word heard_;
  std::size_t heard_bytes_ = 0;
  bool has_news_ = false;
  bool may_use_tcp_ = false;
  bool is_aimed_ = false;
  bool owes_probe_ = false;
  Instant next_probe_;
  Instant probing_ends_;
  std::optional<std::uint32_t> packets_to_read_;
  std::string fault_;
};

}  // namespace shoal::transport::ofi
