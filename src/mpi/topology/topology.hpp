// Process topologies. Ranks are never reordered, so `reorder` and info arguments have no use here.
// A call on a communicator without the right topology throws ErrorClass::topology. A null
// communicator is MPI_COMM_NULL.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

// Ranks run in row-major order.
struct Cartesian {
  std::vector<int> dims;
  std::vector<int> periods;  // 0 or 1

  int dimensions() const { return static_cast<int>(dims.size()); }
  // The first dimensions() places of `coordinates` are filled; fewer throw ErrorClass::arg.
  void coordinates_of(int rank, std::span<int> coordinates) const;
  // Reads dimensions() coordinates.
  int rank_at(const int* coordinates) const;
  // The rank `steps` away from `rank`, or proc_null.
  int neighbour(int rank, int direction, Count steps) const;
};

struct Graph {
  std::vector<int> index;  // by node: where its edges end
  std::vector<int> edges;

  std::span<const int> neighbours(int rank) const;
};

// This rank's edges. The weights are empty unless `weighted`.
struct DistributedGraph {
  std::vector<int> sources;
  std::vector<int> source_weights;
  std::vector<int> destinations;
  std::vector<int> destination_weights;
  bool weighted = false;
};

// With whom a rank trades in a neighbourhood collective, by block. Some may be proc_null.
struct Neighbours {
  std::vector<int> sources;
  std::vector<int> destinations;
  bool on_grid = false;
};

// MPI_Topo_test reads Communicator::topology.
struct Topology {
  std::variant<Cartesian, Graph, DistributedGraph> shape;
  mutable std::optional<Neighbours> neighbours = {};  // from their first use on
};

// They last as long as the communicator.
const Neighbours& neighbours_of(const Communicator& comm);

const Cartesian& cartesian_of(const Communicator& comm);
const Graph& graph_of(const Communicator& comm);
const DistributedGraph& distributed_graph_of(const Communicator& comm);

// MPI_Dims_create.
void choose_dims(int nodes, std::span<int> dims);

Ref<Communicator> create_cartesian(Communicator& comm, std::span<const int> dims,
                                   std::span<const int> periods);
// MPI_Cart_sub. Reads a flag for each dimension.
Ref<Communicator> cartesian_subgrid(Communicator& comm, const int* remain);
struct Shift {
  int source = proc_null;
  int destination = proc_null;
};
Shift cartesian_shift(const Communicator& comm, int direction, int steps);
// MPI_Cart_map: this rank in the grid, or `undefined`.
int map_to_cartesian(const Communicator& comm, std::span<const int> dims);

// `edges` is as long as the last of `index` says.
Ref<Communicator> create_graph(Communicator& comm, std::span<const int> index, const int* edges);
// MPI_Graph_map: this rank in the graph, or `undefined`.
int map_to_graph(const Communicator& comm, std::span<const int> index, const int* edges);

// MPI_Dist_graph_create_adjacent.
Ref<Communicator> create_adjacent_graph(Communicator& comm, DistributedGraph graph);
// MPI_Dist_graph_create. `destinations`, and `weights` if `weighted`, are as long as the sum of
// `degrees`.
Ref<Communicator> create_distributed_graph(Communicator& comm, std::span<const int> sources,
                                           std::span<const int> degrees, const int* destinations,
                                           const int* weights, bool weighted);

}  // namespace shoal::mpi
