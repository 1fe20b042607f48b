#include "mpi/topology/attach.hpp"

namespace shoal::mpi {
namespace {

// The nodes of a grid that is to be laid over `comm`.
int checked_nodes(const Communicator& comm, std::span<const int> dims) {
  comm.require_intra("a Cartesian topology");
  Count nodes = 1;
  for (const int side : dims) {
    if (side <= 0) fail(ErrorClass::dims, "a dimension cannot have length {}", side);
    nodes *= side;
    if (nodes > comm.size()) {
      fail(ErrorClass::arg, "the grid has more nodes than the communicator's {} ranks",
           comm.size());
    }
  }
  return static_cast<int>(nodes);
}

// The distance in ranks between neighbours along `direction`.
int stride_of(const Cartesian& grid, int direction) {
  int stride = 1;
  for (int later = direction + 1; later < grid.dimensions(); ++later) stride *= grid.dims[later];
  return stride;
}

int wrapped(Count coordinate, int side) {
  return static_cast<int>((coordinate % side + side) % side);
}

}  // namespace

void Cartesian::coordinates_of(int rank, std::span<int> coordinates) const {
  const int nodes = stride_of(*this, -1);
  if (rank < 0 || rank >= nodes) {
    fail(ErrorClass::rank, "rank {} is not in a grid of {} nodes", rank, nodes);
  }
  if (coordinates.size() < dims.size()) {
    fail(ErrorClass::arg, "there is room for {} coordinates, and the grid has {} dimensions",
         coordinates.size(), dims.size());
  }
  for (int direction = dimensions() - 1; direction >= 0; --direction) {
    coordinates[direction] = rank % dims[direction];
    rank /= dims[direction];
  }
}

int Cartesian::rank_at(const int* coordinates) const {
  int rank = 0;
  for (int direction = 0; direction < dimensions(); ++direction) {
    const int coordinate = wrapped(coordinates[direction], dims[direction]);
    if (coordinate != coordinates[direction] && !periods[direction]) {
      fail(ErrorClass::arg, "coordinate {} is outside dimension {}, of length {} and not periodic",
           coordinates[direction], direction, dims[direction]);
    }
    rank = rank * dims[direction] + coordinate;
  }
  return rank;
}

int Cartesian::neighbour(int rank, int direction, Count steps) const {
  if (direction < 0 || direction >= dimensions()) {
    fail(ErrorClass::arg, "a grid of {} dimensions has no direction {}", dimensions(), direction);
  }
  const int stride = stride_of(*this, direction);
  const int from = rank / stride % dims[direction];
  const int to = wrapped(from + steps, dims[direction]);
  if (to != from + steps && !periods[direction]) return proc_null;
  return rank + (to - from) * stride;
}

const Cartesian& cartesian_of(const Communicator& comm) {
  return shape_of<Cartesian>(comm, "Cartesian");
}

Ref<Communicator> create_cartesian(Communicator& comm, std::span<const int> dims,
                                   std::span<const int> periods) {
  const int nodes = checked_nodes(comm, dims);
  Cartesian grid{{dims.begin(), dims.end()}, {periods.begin(), periods.end()}};
  for (int& periodic : grid.periods) periodic = periodic != 0;
  return create_with_topology(comm, first_ranks(comm, nodes), {std::move(grid)});
}

Ref<Communicator> cartesian_subgrid(Communicator& comm, const int* remain) {
  const Cartesian& grid = cartesian_of(comm);
  std::vector<int> own(grid.dims.size());
  grid.coordinates_of(comm.rank(), own);
  Cartesian subgrid;
  std::vector<int> ranks{0};  // of the subgrid's nodes, in the dimensions seen so far
  for (int direction = 0; direction < grid.dimensions(); ++direction) {
    const int side = grid.dims[direction];
    const int first = remain[direction] ? 0 : own[direction];
    const int end = remain[direction] ? side : first + 1;
    std::vector<int> longer;
    for (const int rank : ranks) {
      for (int place = first; place < end; ++place) longer.push_back(rank * side + place);
    }
    ranks = std::move(longer);
    if (remain[direction]) {
      subgrid.dims.push_back(side);
      subgrid.periods.push_back(grid.periods[direction]);
    }
  }
  return create_with_topology(comm, group_include(comm.group(), ranks), {std::move(subgrid)});
}

Shift cartesian_shift(const Communicator& comm, int direction, int steps) {
  const Cartesian& grid = cartesian_of(comm);
  return {grid.neighbour(comm.rank(), direction, -Count{steps}),
          grid.neighbour(comm.rank(), direction, steps)};
}

int map_to_cartesian(const Communicator& comm, std::span<const int> dims) {
  return comm.rank() < checked_nodes(comm, dims) ? comm.rank() : undefined;
}

}  // namespace shoal::mpi
