// Times a rank's calls and counts its messages, but only while somebody watches or traces the job.
// It belongs to whoever holds the gate.
#pragma once

#include <optional>

#include "control/operations.hpp"
#include "engine/core.hpp"
#include "rank/meter/calls.hpp"
#include "rank/meter/tracer.hpp"

namespace shoal::rank {

class Meter final : Calls::Listener, engine::Tap {
 public:
  Meter(Calls& calls, engine::Core& core, Tracer::Send send)
      : calls_(calls), core_(core), send_(std::move(send)) {}
  Meter(const Meter&) = delete;
  ~Meter() { switch_off(); }

  // The meter then runs for long enough to be read again.
  control::Readings read();

  // Begins a trace of at most so many events, in place of any earlier one. With 0 there is none.
  void trace(std::uint64_t events_max);
  // MPI_Pcontrol. It holds for later traces too.
  void set_recording(bool recording);
  Tracer* tracer() { return tracer_ ? &*tracer_ : nullptr; }

 private:
  void entered(const char* name) override;
  void left() override;
  void sending() override;
  void sent(const engine::Passage& passage) override;
  void arrived(const engine::Passage& passage, const engine::Message* waiting) override;
  void matched(const engine::Message& waiting) override;

  void switch_on();
  void switch_off();
  void count_time();

  Calls& calls_;
  engine::Core& core_;
  const Tracer::Send send_;
  std::optional<Tracer> tracer_;
  control::Readings readings_;
  std::optional<Instant> counted_until_;  // none while nobody watches
  Instant watched_until_;
  bool recording_ = true;
  bool was_in_mpi_ = false;
};

}  // namespace shoal::rank
