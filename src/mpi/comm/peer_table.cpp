#include "mpi/comm/peer_table.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace shoal::mpi {
namespace {

constexpr std::uint32_t first_slots = 8;
// 2^32 over the golden ratio, which spreads ranks of any stride evenly.
constexpr std::uint32_t golden_scatter = 0x9e3779b9;

}  // namespace

PeerTable::PeerTable(int ranks) : ranks_(ranks) { make_room(first_slots); }

PeerTable::~PeerTable() {
  for (const Slot& slot : slots_) {
    if (slot.peer) engine::Engine::let_go(*slot.peer);
  }
}

void PeerTable::add(int rank, engine::Peer& peer) {
  if (slots_.size() < ranks_ && 2 * (used_ + 1) > slots_.size()) make_room(2 * slots_.size());
  slots_[place_of(rank)] = {&peer, rank};
  ++used_;
}

std::uint32_t PeerTable::place_of(int rank) const {
  std::uint32_t place = home_of(rank);
  while (slots_[place].peer && slots_[place].rank != rank) place = (place + 1) % slots_.size();
  return place;
}

// Once there are slots for all ranks, each has its own.
void PeerTable::make_room(std::uint32_t slots) {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::min(slots, ranks_)));
  scatter_ = slots < ranks_ ? golden_scatter : 1;
  shift_ = slots < ranks_ ? std::countl_zero(slots) + 1 : 0;
  for (const Slot& slot : old) {
    if (slot.peer) slots_[place_of(slot.rank)] = slot;
  }
}

}  // namespace shoal::mpi
