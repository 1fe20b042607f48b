// A rank's answers to the coordinator's questions about a hang.
//
// No call keeps a record of itself. While a hearing is open, each thread that waits or polls
// describes itself once: its call from its stack, and what it waits for from the engine.
#pragma once

#include <pthread.h>

#include "control/explanations.hpp"
#include "engine/core.hpp"
#include "mpi/instance.hpp"

namespace shoal::rank {

// The caller holds the gate.
class Witness final : engine::Hearing {
 public:
  Witness(engine::Core& core, mpi::Instance& instance) : core_(core), instance_(instance) {}
  Witness(const Witness&) = delete;
  ~Witness() { core_.waiter.set_hearing(nullptr); }

  control::Statement answer(const control::Question& question, bool awaits_coordinator);

 private:
  bool testify(const engine::Lull* lull) override;
  control::Testimony describe_own_call(const engine::Lull* lull);
  control::Hope feel_channels(control::Pulse& pulse);
  control::Hope find_hope(control::Pulse& pulse, bool awaits_coordinator);

  engine::Core& core_;
  mpi::Instance& instance_;
  std::vector<pthread_t> begun_;
  std::vector<control::Testimony> testimonies_;
};

}  // namespace shoal::rank
