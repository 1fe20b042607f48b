// Reductions of long vectors. Each rank reduces one slice, along the same tree as ever, so that it
// moves about twice the vector however many ranks there are.
#pragma once

#include "mpi/coll/reduction.hpp"
#include "mpi/coll/schedule.hpp"

namespace shoal::mpi::coll {

// Who gets the result: a root, or one of these.
inline constexpr int everybody = -1;
inline constexpr int shareholders = -2;

// Everybody sends to everybody, in a communicator of at most tuning::direct_ranks_max. `shares`
// matters only if the result goes to the shareholders.
Task reduce_slices_directly(Team& team, Reduction reduction, int recipient, Shares shares = {});

// In a logarithmic number of rounds, for a root or for everybody.
Task reduce_by_halving(Team& team, Reduction reduction, int recipient);
Task reduce_scatter_by_halving(Team& team, Reduction reduction, Shares shares);

}  // namespace shoal::mpi::coll
