// Communicators that are made at the same time: by nonblocking calls, and by several threads.
// ranks: 2 4
#include <pthread.h>

#include "members.h"

enum { parents_count = 4, rounds = 8 };
static MPI_Comm parents[parents_count];

// Ranks start them in different orders, so that each gives a duplicate another context.
static void many_idups(void) {
  MPI_Comm copies[rounds * parents_count];
  MPI_Request requests[rounds * parents_count];
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < parents_count; ++i) {
      const int parent = (i + world_rank()) % parents_count;
      const int place = round * parents_count + parent;
      MPI_Comm_idup(parents[parent], &copies[place], &requests[place]);
    }
  }
  MPI_Waitall(rounds * parents_count, requests, MPI_STATUSES_IGNORE);
  // All are in use at once, so a shared context would mix the messages up.
  int places[rounds * parents_count];
  const int next = (world_rank() + 1) % world_size();
  for (int i = 0; i < rounds * parents_count; ++i) {
    places[i] = i;
    MPI_Isend(&places[i], 1, MPI_INT, next, 0, copies[i], &requests[i]);
  }
  for (int i = rounds * parents_count - 1; i >= 0; --i) {
    int got = -1;
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, copies[i], MPI_STATUS_IGNORE);
    CHECK_EQ(got, i);
    MPI_Comm_free(&copies[i]);
  }
  MPI_Waitall(rounds * parents_count, requests, MPI_STATUSES_IGNORE);
}

// Each rank starts only after the one before it has, so the call cannot have waited.
static void idup_does_not_block_and_outlives_its_parent(void) {
  MPI_Comm parent;
  MPI_Comm copy;
  MPI_Request request;
  const int rank = world_rank();
  MPI_Comm_dup(MPI_COMM_WORLD, &parent);
  if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, parent, MPI_STATUS_IGNORE);
  MPI_Comm_idup(parent, &copy, &request);
  if (rank + 1 < world_size()) MPI_Ssend(NULL, 0, MPI_INT, rank + 1, 0, parent);
  MPI_Comm_free(&parent);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check_intra(copy, every(0, 1));
  MPI_Comm_free(&copy);
}

static void* create_in_thread(void* argument) {
  const MPI_Comm* parent = argument;
  const int tag = (int)(parent - parents);
  const int side = world_rank() % 2;
  MPI_Group group = group_of(every(side, 2));
  for (int round = 0; round < rounds; ++round) {
    MPI_Comm copy;
    MPI_Comm half;
    MPI_Comm inter;
    MPI_Comm_dup(*parent, &copy);
    // These two share their communicator with the other threads, and differ by the tag alone.
    MPI_Comm_create_group(MPI_COMM_WORLD, group, tag, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - side, tag, &inter);
    check_intra(copy, every(0, 1));
    check_inter(inter, every(side, 2), every(1 - side, 2));
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
    MPI_Comm_free(&copy);
  }
  MPI_Group_free(&group);
  return NULL;
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
  for (int i = 0; i < parents_count; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
  many_idups();
  idup_does_not_block_and_outlives_its_parent();

  pthread_t threads[parents_count];
  for (int i = 0; i < parents_count; ++i) {
    CHECK_EQ(pthread_create(&threads[i], NULL, create_in_thread, &parents[i]), 0);
  }
  for (int i = 0; i < parents_count; ++i) CHECK_EQ(pthread_join(threads[i], NULL), 0);
  for (int i = 0; i < parents_count; ++i) MPI_Comm_free(&parents[i]);
  MPI_Finalize();
}
