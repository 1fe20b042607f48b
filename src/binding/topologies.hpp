// The arguments of calls on process topologies.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "binding/arguments.hpp"
#include "mpi/topology/topology.hpp"

namespace shoal::binding {

// No value stands for MPI_UNWEIGHTED.
using Weights = std::optional<std::span<const int>>;

inline Weights to_weights(const int* weights, Count length, const char* name) {
  if (weights == MPI_UNWEIGHTED) return std::nullopt;
  if (weights == MPI_WEIGHTS_EMPTY && length > 0) {
    fail(ErrorClass::arg, "{} is MPI_WEIGHTS_EMPTY, but there are {} edges", name, length);
  }
  return to_span(weights, length, name);
}

inline int last_or_zero(std::span<const int> values) { return values.empty() ? 0 : values.back(); }

inline Count edge_count(std::span<const int> degrees) {
  Count sum = 0;
  for (const int degree : degrees) sum += non_negative(degree, ErrorClass::arg, "a degree");
  return sum;
}

inline mpi::DistributedGraph adjacent_edges(std::span<const int> sources, Weights source_weights,
                                            std::span<const int> destinations,
                                            Weights destination_weights) {
  // A side that has no edges decides nothing.
  const bool unweighted = (!source_weights && !destination_weights) ||
                          (!source_weights && !sources.empty()) ||
                          (!destination_weights && !destinations.empty());
  const std::span<const int> none;
  const auto in = source_weights.value_or(none), out = destination_weights.value_or(none);
  if (unweighted && !(in.empty() && out.empty())) {
    fail(ErrorClass::arg, "only one of sourceweights and destweights is MPI_UNWEIGHTED");
  }
  const auto copy = [](std::span<const int> values) {
    return std::vector<int>(values.begin(), values.end());
  };
  return {copy(sources), copy(in), copy(destinations), copy(out), !unweighted};
}

inline void copy_what_fits(std::span<const int> from, std::span<int> to) {
  std::copy_n(from.begin(), std::min(from.size(), to.size()), to.begin());
}

inline void copy_weights(std::span<const int> from, int* to, int room) {
  if (from.empty() || to == MPI_UNWEIGHTED || to == MPI_WEIGHTS_EMPTY) return;
  copy_what_fits(from, to_span(to, room, "the array of weights"));
}

// MPI_Cart_sub.
inline Ref<Comm> subgrid(Comm& comm, const int* remain) {
  Ref<Comm> made = mpi::cartesian_subgrid(comm, remain);
  const bool is_point = mpi::cartesian_of(*made).dimensions() == 0;
  if (abi::only_rank_0_gets_a_point_subgrid && is_point && comm.rank() != 0) return nullptr;
  return made;
}

// MPI_Topo_test.
inline int topology_constant(const Comm& comm) {
  if (!comm.topology) return MPI_UNDEFINED;
  if (std::holds_alternative<mpi::Cartesian>(comm.topology->shape)) return MPI_CART;
  return std::holds_alternative<mpi::Graph>(comm.topology->shape) ? MPI_GRAPH : MPI_DIST_GRAPH;
}

}  // namespace shoal::binding
