// One end of a connection in memory, for a handshake.
#pragma once

#include <deque>

#include "engine/handshake.hpp"

namespace shoal::engine {

using Wire = std::deque<std::byte>;

class WireEnd : public transport::Connection {
 public:
  WireEnd(Wire& in, Wire& out) : in_(in), out_(out) {}

  Outcome send(transport::Bytes greeting) override {
    out_.insert(out_.end(), greeting.begin(), greeting.end());
    return Outcome::done;
  }
  Outcome receive(transport::Room room, std::size_t& filled) override {
    for (; filled < room.size() && !in_.empty(); in_.pop_front()) room[filled++] = in_.front();
    return filled == room.size() ? Outcome::done : Outcome::not_yet;
  }
  std::unique_ptr<transport::Channel> open(transport::Reader& /*reader*/) override { return {}; }

 private:
  Wire& in_;
  Wire& out_;
};

}  // namespace shoal::engine
