// Reductions between two ranks of one host. An operand is combined as it lies in the ring.
#pragma once

#include "mpi/coll/reduction.hpp"

namespace shoal::mpi::coll {

// The others are only for such a reduction. It is not empty.
bool suits_pair(const Team& team, const Reduction& reduction);

Task reduce_pair(Team& team, Reduction reduction, int root);
// Each rank combines everything. Not in place, for a result could land on what is yet to be sent.
Task allreduce_pair_whole(Team& team, Reduction reduction);
Task allreduce_pair_by_halves(Team& team, Reduction reduction);
Task reduce_scatter_pair(Team& team, Reduction reduction, Shares shares);

}  // namespace shoal::mpi::coll
