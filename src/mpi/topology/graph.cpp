#include <algorithm>

#include "mpi/coll/collectives.hpp"
#include "mpi/topology/attach.hpp"

namespace shoal::mpi {
namespace {

void check_nodes(std::span<const int> nodes, Count size) {
  for (const int node : nodes) {
    if (node < 0 || node >= size) {
      fail(ErrorClass::rank, "node {} is not in a graph of {} nodes", node, size);
    }
  }
}

void check_weights(std::span<const int> weights) {
  for (const int weight : weights) {
    if (weight < 0) fail(ErrorClass::arg, "an edge cannot have weight {}", weight);
  }
}

// The graph's edges.
std::span<const int> check_graph(const Communicator& comm, std::span<const int> index,
                                 const int* edges) {
  comm.require_intra("a graph topology");
  if (std::ssize(index) > comm.size()) {
    fail(ErrorClass::arg, "the graph has {} nodes, and the communicator only {} ranks",
         index.size(), comm.size());
  }
  if (index.empty()) return {};
  if (index[0] < 0 || !std::ranges::is_sorted(index)) {
    fail(ErrorClass::arg, "the graph's index must not be negative or decrease");
  }
  if (index.back() > 0 && !edges) fail(ErrorClass::arg, "the array of edges is null");
  const std::span<const int> all(edges, index.back());
  check_nodes(all, std::ssize(index));
  return all;
}

// An edge, as one of its two nodes hears of it.
struct EdgeEnd {
  int other = 0;
  int weight = 0;
  int outgoing = 0;
};

// Where blocks of these lengths start if they are laid end to end, and then where they end.
std::vector<Count> offsets_of(std::span<const Count> lengths) {
  std::vector<Count> offsets{0};
  for (const Count length : lengths) offsets.push_back(offsets.back() + length);
  return offsets;
}

// Collective. Takes what each rank is to hear, and gives what this one has heard.
std::vector<EdgeEnd> deliver(Communicator& comm, const std::vector<std::vector<EdgeEnd>>& by_rank) {
  std::vector<EdgeEnd> sent;
  std::vector<Count> sent_bytes;
  for (const std::vector<EdgeEnd>& ends : by_rank) {
    sent.insert(sent.end(), ends.begin(), ends.end());
    sent_bytes.push_back(static_cast<Count>(ends.size() * sizeof(EdgeEnd)));
  }
  std::vector<Count> heard_bytes(by_rank.size());
  coll::alltoall(coll::Form::blocking, datatype::plain_bytes(sent_bytes.data(), sizeof(Count)),
                 datatype::plain_bytes(heard_bytes.data(), sizeof(Count)), comm);

  const std::vector<Count> sent_offsets = offsets_of(sent_bytes);
  const std::vector<Count> heard_offsets = offsets_of(heard_bytes);
  std::vector<EdgeEnd> heard(heard_offsets.back() / sizeof(EdgeEnd));
  const auto view = [&](const std::vector<Count>& values) {
    return IntView(values.data(), by_rank.size());
  };
  coll::alltoallv(coll::Form::blocking,
                  {sent.data(), view(sent_bytes), view(sent_offsets), nullptr},
                  {heard.data(), view(heard_bytes), view(heard_offsets), nullptr}, comm);
  return heard;
}

}  // namespace

std::span<const int> Graph::neighbours(int rank) const {
  check_nodes({&rank, 1}, std::ssize(index));
  return {edges.begin() + (rank == 0 ? 0 : index[rank - 1]), edges.begin() + index[rank]};
}

const Graph& graph_of(const Communicator& comm) { return shape_of<Graph>(comm, "graph"); }

const DistributedGraph& distributed_graph_of(const Communicator& comm) {
  return shape_of<DistributedGraph>(comm, "distributed graph");
}

Ref<Communicator> create_graph(Communicator& comm, std::span<const int> index, const int* edges) {
  const std::span<const int> all = check_graph(comm, index, edges);
  return create_with_topology(comm, first_ranks(comm, static_cast<int>(index.size())),
                              {Graph{{index.begin(), index.end()}, {all.begin(), all.end()}}});
}

int map_to_graph(const Communicator& comm, std::span<const int> index, const int* edges) {
  check_graph(comm, index, edges);
  return comm.rank() < std::ssize(index) ? comm.rank() : undefined;
}

Ref<Communicator> create_adjacent_graph(Communicator& comm, DistributedGraph graph) {
  comm.require_intra("a distributed graph topology");
  check_nodes(graph.sources, comm.size());
  check_nodes(graph.destinations, comm.size());
  check_weights(graph.source_weights);
  check_weights(graph.destination_weights);
  return create_with_topology(comm, &comm.group(), {std::move(graph)});
}

Ref<Communicator> create_distributed_graph(Communicator& comm, std::span<const int> sources,
                                           std::span<const int> degrees, const int* destinations,
                                           const int* weights, bool weighted) {
  comm.require_intra("a distributed graph topology");
  check_nodes(sources, comm.size());
  std::size_t edges = 0;
  for (const int degree : degrees) {
    if (degree < 0) fail(ErrorClass::arg, "a node cannot have degree {}", degree);
    edges += degree;
  }
  if (edges > 0 && (!destinations || (weighted && !weights))) {
    fail(ErrorClass::arg, "there are {} edges, but no destinations or weights for them", edges);
  }
  check_nodes({destinations, edges}, comm.size());
  if (weighted) check_weights({weights, edges});

  std::vector<std::vector<EdgeEnd>> ends(comm.size());
  for (std::size_t node = 0, edge = 0; node < sources.size(); ++node) {
    for (const std::size_t end = edge + degrees[node]; edge < end; ++edge) {
      const int weight = weighted ? weights[edge] : 0;
      ends[sources[node]].push_back({destinations[edge], weight, true});
      ends[destinations[edge]].push_back({sources[node], weight, false});
    }
  }
  DistributedGraph graph;
  graph.weighted = weighted;
  for (const EdgeEnd& end : deliver(comm, ends)) {
    (end.outgoing ? graph.destinations : graph.sources).push_back(end.other);
    if (!weighted) continue;
    (end.outgoing ? graph.destination_weights : graph.source_weights).push_back(end.weight);
  }
  return create_with_topology(comm, &comm.group(), {std::move(graph)});
}

}  // namespace shoal::mpi
