#include "mpi/topology/topology.hpp"

namespace shoal::mpi {
namespace {

Neighbours neighbours_in(const Cartesian& grid, int rank) {
  std::vector<int> around;
  for (int direction = 0; direction < grid.dimensions(); ++direction) {
    for (const int step : {-1, 1}) around.push_back(grid.neighbour(rank, direction, step));
  }
  return {around, around, true};
}

Neighbours neighbours_in(const Graph& graph, int rank) {
  const std::span<const int> edges = graph.neighbours(rank);
  return {{edges.begin(), edges.end()}, {edges.begin(), edges.end()}};
}

Neighbours neighbours_in(const DistributedGraph& graph, int /*rank*/) {
  return {graph.sources, graph.destinations};
}

}  // namespace

const Neighbours& neighbours_of(const Communicator& comm) {
  if (!comm.topology) fail(ErrorClass::topology, "the communicator has no topology");
  std::optional<Neighbours>& known = comm.topology->neighbours;
  if (!known) {
    known = std::visit([&](const auto& shape) { return neighbours_in(shape, comm.rank()); },
                       comm.topology->shape);
  }
  return *known;
}

}  // namespace shoal::mpi
