// The peers that a communicator has addressed, by rank. It holds them, and has no room for others.
#pragma once

#include <cstdint>
#include <vector>

#include "base/object.hpp"
#include "engine/engine.hpp"

namespace shoal::mpi {

class PeerTable : public Object {
 public:
  explicit PeerTable(int ranks);

  // Or null.
  engine::Peer* find(int rank) const { return slots_[place_of(rank)].peer; }
  // As find(), but it may miss the few that had to take another's slot.
  engine::Peer* glance(int rank) const {
    const Slot& slot = slots_[home_of(rank)];
    return slot.rank == rank ? slot.peer : nullptr;
  }
  // One that is not there yet, from Engine::hold().
  void add(int rank, engine::Peer& peer);

 private:
  struct Slot {
    engine::Peer* peer = nullptr;
    int rank = 0;
  };

  ~PeerTable() override;
  void make_room(std::uint32_t slots);

  std::uint32_t home_of(int rank) const {
    return static_cast<std::uint32_t>(rank) * scatter_ >> shift_;
  }
  // Where it is, or would be put.
  std::uint32_t place_of(int rank) const;

  std::vector<Slot> slots_;
  std::uint32_t scatter_ = 1;
  std::uint32_t shift_ = 0;
  std::uint32_t used_ = 0;
  const std::uint32_t ranks_;
};

}  // namespace shoal::mpi
