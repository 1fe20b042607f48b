// When the control thread takes a turn at the engine, and what it does in one. The thread itself,
// or the simulator, does the waiting.
#pragma once

#include "engine/core.hpp"
#include "rank/participant.hpp"

namespace shoal::rank {

class ControlLoop {
 public:
  ControlLoop(engine::Core& core, Participant& participant)
      : core_(core), participant_(participant) {}

  // These three need no gate.

  // When to wake if no event comes first.
  Instant due() const;
  bool has_more_to_do() const { return more_; }
  // After waking. It looks whether the program is still polling.
  bool wants_turn(Instant now);

  // With the gate, after the events have been passed on.
  void take_turn();

 private:
  engine::Core& core_;
  Participant& participant_;
  Instant next_look_;
  std::uint32_t seen_activity_ = 0;
  bool away_ = false;
  bool minding_ = false;
  bool more_ = true;
};

}  // namespace shoal::rank
