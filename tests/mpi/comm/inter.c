// Intercommunicators between the even and the odd ranks: making, copying, dividing and merging.
// ranks: 2 3 9
// env: SHOAL_RECV_POOL_MAX=0
#include "members.h"

static int side(void) { return world_rank() % 2; }
static Members local(void) { return every(side(), 2); }
static Members remote(void) { return every(1 - side(), 2); }

static Members reversed(Members members) {
  Members result = {0};
  while (members.size > 0) result.ranks[result.size++] = members.ranks[--members.size];
  return result;
}

static Members joined(Members first, Members second) {
  for (int i = 0; i < second.size; ++i) first.ranks[first.size++] = second.ranks[i];
  return first;
}

static Members only(int rank) { return (Members){1, {rank}}; }

// Each side's last rank leads, and only its bridge, remote leader and tag count.
static MPI_Comm connect_halves(MPI_Comm half) {
  const int leader = local().size - 1;
  MPI_Comm inter;
  if (local().ranks[leader] == world_rank()) {
    MPI_Intercomm_create(half, leader, MPI_COMM_WORLD, reversed(remote()).ranks[0], 5, &inter);
  } else {
    MPI_Intercomm_create(half, leader, MPI_COMM_NULL, -77, 5, &inter);
  }
  return inter;
}

static void duplicates(MPI_Comm inter) {
  MPI_Comm copies[3];
  MPI_Request requests[2];
  MPI_Comm_idup(inter, &copies[0], &requests[0]);
  MPI_Comm_idup(inter, &copies[1], &requests[1]);
  MPI_Comm_dup(inter, &copies[2]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 3; ++i) {
    check_inter(copies[i], local(), remote());
    CHECK_EQ(comparison_of(copies[i], inter), MPI_CONGRUENT);
    MPI_Comm_free(&copies[i]);
  }
}

static void splits(MPI_Comm inter) {
  MPI_Comm comm;
  MPI_Comm_split(inter, 0, side() ? -world_rank() : 0, &comm);
  check_inter(comm, side() ? reversed(local()) : local(), side() ? remote() : reversed(remote()));
  CHECK_EQ(comparison_of(comm, inter), world_size() < 4 ? MPI_CONGRUENT : MPI_SIMILAR);
  MPI_Comm_free(&comm);

  // In pairs. A rank without a partner gets nothing.
  const int partner = world_rank() ^ 1;
  MPI_Comm_split(inter, world_rank() / 2, 0, &comm);
  CHECK_EQ(comm == MPI_COMM_NULL, partner == world_size());
  if (comm == MPI_COMM_NULL) return;
  check_inter(comm, only(world_rank()), only(partner));
  MPI_Comm_free(&comm);
}

static void creates_from_groups(MPI_Comm inter) {
  const Members evens = reversed(every(0, 2));
  MPI_Group group = group_of(side() ? only(1) : evens);
  MPI_Comm comm;
  MPI_Comm_create(inter, group, &comm);
  CHECK_EQ(comm == MPI_COMM_NULL, side() && world_rank() != 1);
  if (comm != MPI_COMM_NULL) {
    check_inter(comm, side() ? only(1) : evens, side() ? evens : only(1));
    MPI_Comm_free(&comm);
  }
  MPI_Comm_create(inter, side() ? MPI_GROUP_EMPTY : group, &comm);
  CHECK(comm == MPI_COMM_NULL);
  MPI_Group_free(&group);
}

static void merges(MPI_Comm inter) {
  MPI_Comm comm;
  MPI_Intercomm_merge(inter, side() ? 0 : 42, &comm);
  check_intra(comm, joined(every(1, 2), every(0, 2)));
  MPI_Comm_free(&comm);

  // With no preference the order is free, but all must agree on it.
  MPI_Intercomm_merge(inter, 1, &comm);
  int first = world_rank();
  MPI_Bcast(&first, 1, MPI_INT, 0, comm);
  check_intra(comm, joined(every(first, 2), every(1 - first, 2)));
  MPI_Comm_free(&comm);
}

static void bridges_another(MPI_Comm inter) {
  if (world_rank() > 1) return;
  MPI_Comm pair;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, inter, 0, 0, &pair);
  check_inter(pair, only(world_rank()), only(1 - world_rank()));
  MPI_Comm_free(&pair);
}

static void tells_everyone_of_the_leaders_mistake(MPI_Comm half) {
  MPI_Comm_set_errhandler(half, MPI_ERRORS_RETURN);
  MPI_Comm inter;
  CHECK_CLASS(MPI_Intercomm_create(half, 0, MPI_COMM_NULL, 0, 0, &inter), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, world_size(), 0, &inter), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 0, MPI_ANY_TAG, &inter), MPI_ERR_TAG);
  CHECK_CLASS(MPI_Intercomm_create(half, world_size(), MPI_COMM_WORLD, 0, 0, &inter), MPI_ERR_RANK);
  // The leader names itself, so the two groups are one.
  CHECK_CLASS(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, side(), 0, &inter), MPI_ERR_COMM);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, side(), 0, &half);
  // The leaders' messages must not end up here.
  int got = 0;
  MPI_Request decoy;
  MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &decoy);

  void (*const tests[])(MPI_Comm) = {duplicates, splits, creates_from_groups, merges,
                                     bridges_another};
  for (int skewed = 0; skewed < 2; ++skewed) {
    if (skewed) skew_contexts();
    MPI_Comm inter = connect_halves(half);
    check_inter(inter, local(), remote());
    CHECK_EQ(comparison_of(inter, half), MPI_UNEQUAL);
    for (unsigned i = 0; i < sizeof tests / sizeof tests[0]; ++i) {
      if (skewed) skew_contexts();
      tests[i](inter);
    }
    MPI_Comm_free(&inter);
  }
  tells_everyone_of_the_leaders_mistake(half);

  const int mark = 99;
  MPI_Send(&mark, 1, MPI_INT, world_rank(), 0, MPI_COMM_WORLD);
  MPI_Wait(&decoy, MPI_STATUS_IGNORE);
  CHECK_EQ(got, mark);
  MPI_Comm_free(&half);
  MPI_Finalize();
}
