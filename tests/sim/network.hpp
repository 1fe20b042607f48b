// A network that is as awkward as the transport interface allows: tiny buffers, frames cut at any
// byte, delays, routes that lead nowhere, and no wake-up that the interface does not promise.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "chance.hpp"
#include "control/rank_messages.hpp"
#include "transport/channel.hpp"

namespace shoal::sim {

class SimNetwork;
struct Pipe;
struct Ends;

// What lies between the ranks.
class Wires {
 public:
  Wires(Chance& random, std::size_t pipe_bytes) : chance(random), capacity(pipe_bytes) {}

  bool has_traffic() const { return !moving_.empty(); }
  // Lets some bytes of one pipe arrive.
  void deliver_some();
  void set_moving(const std::shared_ptr<Pipe>& pipe);

  Chance& chance;
  const std::size_t capacity;
  bool lossy_routes = false;
  bool holds_output = false;
  std::vector<SimNetwork*> ranks;  // null once a rank has gone
  std::uint64_t channels_opened = 0;

 private:
  std::vector<std::shared_ptr<Pipe>> moving_;
};

class SimNetwork final : public transport::Network {
 public:
  SimNetwork(Wires& wires, std::size_t rank);
  SimNetwork(const SimNetwork&) = delete;
  ~SimNetwork() override;

  std::vector<transport::Route> routes(std::span<const std::uint8_t> address,
                                       bool same_host) override;
  std::string describe(const transport::Route&) const override { return "a simulated route"; }
  std::unique_ptr<transport::Connection> dial(const transport::Route& route) override;
  std::unique_ptr<transport::Connection> accept() override;
  std::unique_ptr<transport::Channel> open_loop(transport::Reader& reader) override;
  bool poll(transport::Effort effort) override;
  void collect_events() override { has_event = false; }
  void flush() override;
  bool arm() override;
  void disarm() override { armed_ = false; }

  control::Address listen(bool for_other_hosts);
  void stop_listening();

  std::size_t channels_to_others() const;
  // It has no listener, and no connection to another rank.
  bool is_silent() const { return !listening_ && connections_ == 0 && channels_to_others() == 0; }
  // News on an open channel.
  void wake_if_armed() { has_event |= armed_; }

  // The control thread is due to wake.
  bool has_event = false;

 private:
  class Channel;
  class Connection;

  Wires& wires_;
  std::size_t rank_;
  bool armed_ = false;
  bool listening_ = false;
  int connections_ = 0;
  std::deque<std::unique_ptr<Ends>> callers_;
  std::vector<Channel*> channels_;
};

}  // namespace shoal::sim
