// The engine's transfers and messages, in the program's terms. The caller holds the gate.
#pragma once

#include <functional>

#include "control/explanations.hpp"
#include "engine/core.hpp"
#include "mpi/instance.hpp"

namespace shoal::rank {

enum class Direction : bool { in, out };

class WaitLister {
 public:
  using Filter = std::function<bool(const engine::Transfer&, Direction)>;

  WaitLister(engine::Core& core, mpi::Instance& instance, control::Testimony& testimony)
      : core_(core), instance_(instance), testimony_(testimony) {}

  void add_transfers(const Filter& is_awaited);
  // As above, for all that the program has started itself.
  void add_programs_transfers(bool receives_too);
  // The last probe, if it found nothing, and is the program's or else Shoal's own.
  void add_probe(bool programs);

 private:
  bool has_room();
  void add(Direction direction, const engine::Peer* peer, engine::Envelope envelope);
  const mpi::Communicator* find_communicator(Direction direction, const engine::Peer* peer,
                                             engine::ContextId context) const;
  std::optional<control::NearMiss> near_miss(const engine::Peer* peer, engine::Envelope wanted);

  engine::Core& core_;
  mpi::Instance& instance_;
  control::Testimony& testimony_;
};

std::vector<control::Attendance> attendance_of(mpi::Instance& instance);

}  // namespace shoal::rank
