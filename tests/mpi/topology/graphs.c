// Graph and distributed graph topologies.
// ranks: 4
#include <stddef.h>

#include "check.h"

static void check_kind(MPI_Comm comm, int expected) {
  int kind = 0;
  MPI_Topo_test(comm, &kind);
  CHECK_EQ(kind, expected);
}

// Node 0 has a repeated edge, node 1 has none, node 2 has a loop, and rank 3 is left over.
static void graph(void) {
  const int index[] = {3, 3, 5};
  const int edges[] = {2, 1, 2, 0, 2};
  int value = 0;
  MPI_Graph_map(MPI_COMM_WORLD, 3, index, edges, &value);
  CHECK_EQ(value, world_rank() < 3 ? world_rank() : MPI_UNDEFINED);
  MPI_Comm comm;
  MPI_Graph_create(MPI_COMM_WORLD, 0, NULL, NULL, 0, &comm);
  CHECK(comm == MPI_COMM_NULL);
  MPI_Graph_create(MPI_COMM_WORLD, 3, index, edges, 0, &comm);
  CHECK_EQ(comm == MPI_COMM_NULL, world_rank() == 3);
  if (comm == MPI_COMM_NULL) return;

  check_kind(comm, MPI_GRAPH);
  int edge_count = 0;
  MPI_Graphdims_get(comm, &value, &edge_count);
  CHECK(value == 3 && edge_count == 5);
  int got_index[3];
  int got_edges[5];
  MPI_Graph_get(comm, 3, 5, got_index, got_edges);
  for (int i = 0; i < 5; ++i) CHECK_EQ(got_edges[i], edges[i]);
  for (int node = 0, edge = 0; node < 3; ++node) {
    CHECK_EQ(got_index[node], index[node]);
    MPI_Graph_neighbors_count(comm, node, &value);
    MPI_Graph_neighbors(comm, node, value, got_edges);
    for (int i = 0; i < value; ++i) CHECK_EQ(got_edges[i], edges[edge++]);
    CHECK_EQ(edge, index[node]);
  }

  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Comm other;
  CHECK_CLASS(MPI_Graph_neighbors_count(comm, 3, &value), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Graph_create(comm, 2, index, edges, 0, &other), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Graph_create(comm, 3, (int[]){3, 2, 5}, edges, 0, &other), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Cartdim_get(comm, &value), MPI_ERR_TOPOLOGY);
  MPI_Comm_free(&comm);
}

// In the distributed graphs each rank has an edge to every higher one.
static int weight_of(int source, int destination) { return 10 * source + destination; }

static void check_edges_and_free(MPI_Comm* comm, int weighted) {
  const int rank = world_rank();
  check_kind(*comm, MPI_DIST_GRAPH);
  int in = -1;
  int out = -1;
  int has_weights = -1;
  MPI_Dist_graph_neighbors_count(*comm, &in, &out, &has_weights);
  CHECK_EQ(in, rank);
  CHECK_EQ(out, 3 - rank);
  CHECK_EQ(has_weights, weighted);
  int nodes[4];
  int weights[4];
  MPI_Dist_graph_neighbors(*comm, in, nodes, weighted ? weights : MPI_UNWEIGHTED, out, nodes + in,
                           weighted ? weights + in : MPI_UNWEIGHTED);
  int seen = 1 << rank;
  for (int i = 0; i < 3; ++i) {
    seen |= 1 << nodes[i];
    CHECK_EQ(nodes[i] < rank, i < in);
    if (!weighted) continue;
    CHECK_EQ(weights[i], i < in ? weight_of(nodes[i], rank) : weight_of(rank, nodes[i]));
  }
  CHECK_EQ(seen, 15);
  MPI_Comm_free(comm);
}

static const int* weights_argument(int weighted, const int* weights, int count) {
  if (!weighted) return MPI_UNWEIGHTED;
  return count > 0 ? weights : MPI_WEIGHTS_EMPTY;
}

static void adjacent(int weighted) {
  const int rank = world_rank();
  const int nodes[] = {0, 1, 2, 3};
  int weights[4];
  for (int i = 0; i < 4; ++i) weights[i] = i < rank ? weight_of(i, rank) : weight_of(rank, i);
  MPI_Comm comm;
  MPI_Dist_graph_create_adjacent(
      MPI_COMM_WORLD, rank, nodes, weights_argument(weighted, weights, rank), 3 - rank,
      nodes + rank + 1, weights_argument(weighted, weights + rank + 1, 3 - rank), MPI_INFO_NULL, 0,
      &comm);
  check_edges_and_free(&comm, weighted);
}

// Each rank names the edges of the next, so that one names none.
static void named_by_others(int weighted) {
  const int source = (world_rank() + 1) % 4;
  const int degree = 3 - source;
  int destinations[3];
  int weights[3];
  for (int i = 0; i < degree; ++i) {
    destinations[i] = 3 - i;
    weights[i] = weight_of(source, 3 - i);
  }
  MPI_Comm comm;
  MPI_Dist_graph_create(MPI_COMM_WORLD, degree > 0, &source, &degree, destinations,
                        weights_argument(weighted, weights, degree), MPI_INFO_NULL, 1, &comm);
  check_edges_and_free(&comm, weighted);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  check_kind(MPI_COMM_WORLD, MPI_UNDEFINED);
  graph();
  for (int weighted = 0; weighted < 2; ++weighted) {
    adjacent(weighted);
    named_by_others(weighted);
  }
  MPI_Finalize();
}
