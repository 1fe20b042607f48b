// Checks that a communicator has the right members, and that it really reaches them.
#pragma once

#include <stddef.h>

#include "check.h"

enum { ranks_max = 64 };

// Processes, by their ranks in MPI_COMM_WORLD.
typedef struct {
  int size;
  int ranks[ranks_max];
} Members;

// From `first`, in steps of `stride`, for as long as the world has such ranks.
static inline Members every(int first, int stride) {
  Members members = {0};
  for (int rank = first; rank >= 0 && rank < world_size(); rank += stride) {
    members.ranks[members.size++] = rank;
  }
  return members;
}

static inline MPI_Group group_of(Members members) {
  MPI_Group world;
  MPI_Group group;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, members.size, members.ranks, &group);
  MPI_Group_free(&world);
  return group;
}

static inline void check_and_free_group(MPI_Group group, Members members) {
  MPI_Group expected = group_of(members);
  int result = 0;
  MPI_Group_compare(group, expected, &result);
  CHECK_EQ(result, MPI_IDENT);
  MPI_Group_free(&expected);
  MPI_Group_free(&group);
}

// Every member sends its world rank to all that it can address, directly and in collectives.
static inline void check_traffic(MPI_Comm comm, Members others) {
  const int own = world_rank();
  MPI_Request sends[ranks_max];
  for (int i = 0; i < others.size; ++i) MPI_Isend(&own, 1, MPI_INT, i, 0, comm, &sends[i]);
  for (int i = 0; i < others.size; ++i) {
    int sender = -1;
    MPI_Status status;
    MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
    CHECK_EQ(sender, others.ranks[status.MPI_SOURCE]);
  }
  MPI_Waitall(others.size, sends, MPI_STATUSES_IGNORE);
  int all[ranks_max];
  MPI_Allgather(&own, 1, MPI_INT, all, 1, MPI_INT, comm);
  for (int i = 0; i < others.size; ++i) CHECK_EQ(all[i], others.ranks[i]);
  MPI_Barrier(comm);
}

static inline void check_local_side(MPI_Comm comm, Members members, int inter) {
  CHECK(comm != MPI_COMM_NULL);
  int value = -1;
  MPI_Comm_test_inter(comm, &value);
  CHECK_EQ(value, inter);
  MPI_Comm_size(comm, &value);
  CHECK_EQ(value, members.size);
  MPI_Comm_rank(comm, &value);
  CHECK_EQ(members.ranks[value], world_rank());
  MPI_Group group;
  MPI_Comm_group(comm, &group);
  check_and_free_group(group, members);
}

static inline void check_intra(MPI_Comm comm, Members members) {
  check_local_side(comm, members, 0);
  check_traffic(comm, members);
}

static inline void check_inter(MPI_Comm comm, Members local, Members remote) {
  check_local_side(comm, local, 1);
  int size = -1;
  MPI_Comm_remote_size(comm, &size);
  CHECK_EQ(size, remote.size);
  MPI_Group group;
  MPI_Comm_remote_group(comm, &group);
  check_and_free_group(group, remote);
  check_traffic(comm, remote);
}

static inline int comparison_of(MPI_Comm a, MPI_Comm b) {
  int result = -1;
  MPI_Comm_compare(a, b, &result);
  return result;
}

// Afterwards no two ranks would pick the same context for a new communicator.
static inline void skew_contexts(void) {
  for (int i = 0; i < world_rank(); ++i) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_free(&comm);
  }
}
