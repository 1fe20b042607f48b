// Neighbourhood collectives in their three forms. On a ring of one or two ranks, both neighbours
// are the same.
// ranks: 1 2 5
#include "check.h"

// The first dimension is periodic, and the second has no neighbours.
static void on_a_ring(void) {
  const int rank = world_rank(), size = world_size();
  const int below = (rank + size - 1) % size, above = (rank + 1) % size;
  MPI_Comm ring;
  MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){size, 1}, (int[]){1, 0}, 0, &ring);
  const int out[] = {10 * rank, 10 * rank + 1, -5, -5};
  int in[] = {-1, -1, -1, -1};
  MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring);
  CHECK(in[0] == 10 * below + 1 && in[1] == 10 * above && in[2] == -1 && in[3] == -1);

  MPI_Request request;
  int own = 0;
  MPI_Neighbor_allgather_init(&own, 1, MPI_INT, in, 1, MPI_INT, ring, MPI_INFO_NULL, &request);
  MPI_Comm_free(&ring);
  for (int round = 0; round < 50; ++round) {
    own = 100 * round + rank;
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(in[0] == 100 * round + below && in[1] == 100 * round + above && in[2] == -1);
  }
  MPI_Request_free(&request);
}

// Each rank sends to all higher ones, and rank r sends r + 1 values.
static void downstream(void) {
  const int rank = world_rank(), higher = world_size() - 1 - rank;
  int sources[5], destinations[5], counts[5], places[5], own_counts[5], own_places[5];
  MPI_Aint bytes[5], own_bytes[5];
  MPI_Datatype types[5];
  int out[25], in[25];
  for (int i = 0; i < 5; ++i) {
    sources[i] = i;
    destinations[i] = rank + 1 + i;
    counts[i] = i + 1;
    own_counts[i] = rank + 1;
    places[i] = own_places[i] = 20 - 5 * i;
    bytes[i] = own_bytes[i] = places[i] * (MPI_Aint)sizeof(int);
    types[i] = MPI_INT;
    for (int k = 0; k < 5; ++k) out[places[i] + k] = 100 * rank + 10 * destinations[i] + k;
  }
  MPI_Comm graph;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank, sources, own_counts, higher, destinations,
                                 own_counts, MPI_INFO_NULL, 0, &graph);
  for (int call = 0; call < 3; ++call) {
    MPI_Request request = MPI_REQUEST_NULL;
    for (int i = 0; i < 25; ++i) in[i] = -1;
    if (call == 0)
      MPI_Neighbor_alltoallv(out, own_counts, own_places, MPI_INT, in, counts, places, MPI_INT,
                             graph);
    if (call == 1)
      MPI_Ineighbor_alltoallw(out, own_counts, own_bytes, types, in, counts, bytes, types, graph,
                              &request);
    if (call == 2)
      MPI_Ineighbor_allgatherv(&out[20], rank + 1, MPI_INT, in, counts, places, MPI_INT, graph,
                               &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 25; ++i) {
      const int source = 4 - i / 5, k = i % 5, to = call == 2 ? source + 1 : rank;
      CHECK_EQ(in[i], source < rank && k <= source ? 100 * source + 10 * to + k : -1);
    }
  }
  MPI_Comm_set_errhandler(graph, MPI_ERRORS_RETURN);
  CHECK_CLASS(MPI_Neighbor_alltoall(MPI_IN_PLACE, 1, MPI_INT, in, 1, MPI_INT, graph),
              MPI_ERR_BUFFER);
  MPI_Comm_free(&graph);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK_CLASS(MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD),
              MPI_ERR_TOPOLOGY);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  on_a_ring();
  downstream();
  MPI_Finalize();
}
