// The one tree that every reduction follows, fixed by the number of ranks alone.
//
// Its upper part is a perfect binary tree over `seats`, the largest power of two that the ranks can
// fill. The first `pairs` seats hold two neighbouring ranks, and the others hold one. So for six:
// ((0 1) (2 3)) (4 5). A subtree over n ranks has the shape of the whole tree for n ranks.
#pragma once

#include <algorithm>
#include <bit>

#include "mpi/comm/communicator.hpp"

namespace shoal::mpi::coll {

inline int power_of_two_within(int value) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(value)));
}

struct ReductionTree {
  explicit ReductionTree(int ranks) : seats(power_of_two_within(ranks)), pairs(ranks - seats) {}

  int seat_of(int rank) const { return rank < 2 * pairs ? rank / 2 : rank - pairs; }
  // `seat` may be one past the last.
  int first_rank(int seat) const { return seat + std::min(seat, pairs); }
  // The rank that works for the subtree of `span` seats from `seat`: `root` if it is there.
  int holder(int seat, int span, int root) const {
    const int first = first_rank(seat);
    return root >= first && root < first_rank(seat + span) ? root : first;
  }

  int seats;
  int pairs;
};

// How many consecutive ranks share the first host, up to `limit`; 1 if there is only one host.
inline int ranks_per_host(const Plan& plan, int limit) {
  return std::min(plan.leading_ranks, limit);
}

}  // namespace shoal::mpi::coll
