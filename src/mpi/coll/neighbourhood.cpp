// The collectives in which a rank trades with its neighbours in a topology.
#include "mpi/coll/launch.hpp"
#include "mpi/topology/topology.hpp"

namespace shoal::mpi::coll {
namespace {

// On a ring of one or two ranks, both neighbours are the same. What it sends downwards comes first,
// and belongs in the block for the upper neighbour.
void receive_from_neighbours(Team& team, const Neighbours& neighbours, const Blocks& receive) {
  for (int turn = 0; turn < std::ssize(neighbours.sources); ++turn) {
    const int block = neighbours.on_grid ? turn ^ 1 : turn;
    const int source = neighbours.sources[block];
    if (source != proc_null) team.receive_block(source, receive[block]);
  }
}

Task gather_from_neighbours(Team& team, const Neighbours* neighbours, Buffer send, Blocks receive) {
  receive_from_neighbours(team, *neighbours, receive);
  for (const int destination : neighbours->destinations) {
    if (destination != proc_null) team.send_block(destination, send);
  }
  co_await team.finish();
}

Task trade_with_neighbours(Team& team, const Neighbours* neighbours, Blocks send, Blocks receive) {
  receive_from_neighbours(team, *neighbours, receive);
  for (int block = 0; block < std::ssize(neighbours->destinations); ++block) {
    const int destination = neighbours->destinations[block];
    if (destination != proc_null) team.send_block(destination, send[block]);
  }
  co_await team.finish();
}

void check_neighbours_blocks(const Blocks& blocks) {
  if (blocks.base == in_place()) {
    fail(ErrorClass::buffer, "MPI_IN_PLACE is not allowed in a neighbourhood collective");
  }
  for (std::size_t block = 0; block < blocks.counts.size(); ++block) {
    if (blocks.counts[block] >= 0) continue;
    fail(ErrorClass::count, "the count for neighbour {} is negative: {}", block,
         blocks.counts[block]);
  }
}

}  // namespace

Ref<Request> neighbour_allgather(Form form, const Buffer& send, const Blocks& receive,
                                 Communicator& comm) {
  check_neighbours_blocks(Blocks(send));
  check_neighbours_blocks(receive);
  return launch<gather_from_neighbours, nullptr>(form, comm, &neighbours_of(comm), send, receive);
}

Ref<Request> neighbour_alltoall(Form form, const Blocks& send, const Blocks& receive,
                                Communicator& comm) {
  check_neighbours_blocks(send);
  check_neighbours_blocks(receive);
  return launch<trade_with_neighbours, nullptr>(form, comm, &neighbours_of(comm), send, receive);
}

}  // namespace shoal::mpi::coll
