// The collectives as tasks, which can be built on each other. Each picks its own algorithm.
//
// Arguments have been checked, and those that do not matter on this rank are empty. A task has no
// transfer under way when it ends.
#pragma once

#include <vector>

#include "mpi/coll/collectives.hpp"
#include "mpi/coll/reduction.hpp"
#include "mpi/coll/schedule.hpp"

namespace shoal::mpi::coll {

// What this rank gives or gets may be its own block of the other buffer: the call is in place.
namespace intra {

Task barrier(Team& team);
Task bcast(Team& team, const Buffer& buffer, int root);
Task gather(Team& team, const Buffer& send, const Blocks& receive, int root);
Task gatherv(Team& team, const Buffer& send, const Blocks& receive, int root);
Task scatter(Team& team, const Blocks& send, const Buffer& receive, int root);
Task scatterv(Team& team, const Blocks& send, const Buffer& receive, int root);
Task allgather(Team& team, const Buffer& send, const Blocks& receive);
// In place if the base of `send` is in_place().
Task alltoall(Team& team, const Blocks& send, const Blocks& receive);

Task reduce(Team& team, const Reduction& reduction, int root);
Task allreduce(Team& team, const Reduction& reduction);
// The reduction's count is the sum of the shares.
Task reduce_scatter(Team& team, const Reduction& reduction, const Shares& shares);
Task scan(Team& team, const Reduction& reduction);
Task exscan(Team& team, const Reduction& reduction);

Task share_records(Team& team, std::vector<std::byte> own, RecordsReady ready);

}  // namespace intra

namespace inter {

Task barrier(Team& team);
Task bcast(Team& team, Buffer buffer, int root);
Task gather(Team& team, Buffer send, Blocks receive, int root);
Task scatter(Team& team, Blocks send, Buffer receive, int root);
Task allgather(Team& team, Buffer send, Blocks receive);
Task alltoall(Team& team, Blocks send, Blocks receive);

Task reduce(Team& team, Reduction reduction, int root);
Task allreduce(Team& team, Reduction reduction);
Task reduce_scatter(Team& team, Reduction reduction, Shares shares);

Task share_records(Team& team, std::vector<std::byte> own, RecordsReady ready);

}  // namespace inter

}  // namespace shoal::mpi::coll
