// Every way to make an intracommunicator, with contexts that agree and that do not.
// ranks: 1 2 5
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "members.h"

static void duplicates_keep_traffic_apart(void) {
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  CHECK_EQ(comparison_of(copy, copy), MPI_IDENT);
  CHECK_EQ(comparison_of(copy, MPI_COMM_WORLD), MPI_CONGRUENT);
  int got = 0;
  int done = 0;
  MPI_Request decoy;
  MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &decoy);
  check_intra(copy, every(0, 1));
  MPI_Test(&decoy, &done, MPI_STATUS_IGNORE);
  CHECK(!done);
  MPI_Send(&done, 1, MPI_INT, world_rank(), 0, MPI_COMM_WORLD);
  MPI_Wait(&decoy, MPI_STATUS_IGNORE);
  MPI_Comm_free(&copy);
  CHECK(copy == MPI_COMM_NULL);
}

static void splits(void) {
  const int rank = world_rank();
  const int size = world_size();
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, INT_MAX, rank == 0 ? INT_MAX : INT_MIN + size - rank, &comm);
  check_intra(comm, every(size - 1, -1));
  CHECK_EQ(comparison_of(comm, MPI_COMM_WORLD), size == 1 ? MPI_CONGRUENT : MPI_SIMILAR);

  // Equal keys keep the parent's order, which is not the world's.
  MPI_Comm half;
  MPI_Comm_split(comm, rank % 2, 7, &half);
  check_intra(half, every(size - 1 - (size - 1 + rank) % 2, -2));
  CHECK_EQ(comparison_of(half, MPI_COMM_WORLD), size == 1 ? MPI_CONGRUENT : MPI_UNEQUAL);
  MPI_Comm_free(&half);
  MPI_Comm_free(&comm);

  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, 0, &comm);
  CHECK_EQ(comm == MPI_COMM_NULL, rank == 0);
  if (rank == 0) return;
  check_intra(comm, every(1, 1));
  MPI_Comm_free(&comm);
}

// A move gives a rank a new process, so it shows here even if the next one brings the rank back.
typedef struct {
  char host[MPI_MAX_PROCESSOR_NAME];
  char process[16];
} Place;

static void gather_places(Place* places) {
  Place own = {0};
  int length = 0;
  CHECK(readlink("/proc/self", own.process, sizeof own.process) > 0);
  MPI_Get_processor_name(own.host, &length);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, places, sizeof own, MPI_BYTE, MPI_COMM_WORLD);
}

// Splits the world while no rank moves, and tells who was on this host then.
static MPI_Comm split_at_rest(int type, MPI_Info info, Members* neighbours) {
  static Place before[ranks_max];
  static Place after[ranks_max];
  MPI_Comm comm = MPI_COMM_NULL;
  do {
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
    gather_places(before);
    MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, info, &comm);
    gather_places(after);
  } while (memcmp(before, after, sizeof before) != 0);
  neighbours->size = 0;
  for (int rank = 0; rank < world_size(); ++rank) {
    if (strcmp(after[rank].host, after[world_rank()].host) != 0) continue;
    neighbours->ranks[neighbours->size++] = rank;
  }
  return comm;
}

static void splits_by_type(void) {
  Members neighbours;
  MPI_Comm comm = split_at_rest(MPI_COMM_TYPE_SHARED, MPI_INFO_NULL, &neighbours);
  check_intra(comm, neighbours);
  MPI_Comm_free(&comm);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_UNDEFINED, 0, MPI_INFO_NULL, &comm);
  CHECK(comm == MPI_COMM_NULL);

#ifdef MPIX_COMM_TYPE_NEIGHBORHOOD
  MPI_Comm_split_type(MPI_COMM_WORLD, MPIX_COMM_TYPE_NEIGHBORHOOD, 0, MPI_INFO_NULL, &comm);
  CHECK(comm == MPI_COMM_NULL);
#endif

  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_hw_resource_type", "no such thing");
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &comm);
  CHECK(comm == MPI_COMM_NULL);
  comm = split_at_rest(MPI_COMM_TYPE_HW_UNGUIDED, info, &neighbours);
  CHECK_EQ(comm == MPI_COMM_NULL, neighbours.size == world_size());
  if (comm == MPI_COMM_NULL) {
    MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory");
  } else {
    check_intra(comm, neighbours);
    MPI_Comm_free(&comm);
  }
  // An unguided split has left in `info` what guides the same split.
  comm = split_at_rest(MPI_COMM_TYPE_HW_GUIDED, info, &neighbours);
  check_intra(comm, neighbours);
  MPI_Comm_free(&comm);
  MPI_Info_free(&info);
}

static void creates_from_groups(void) {
  const Members own_half = every(world_rank() % 2, 2);
  MPI_Group group = group_of(own_half);
  MPI_Comm comm;
  MPI_Comm_create(MPI_COMM_WORLD, group, &comm);
  MPI_Group_free(&group);
  check_intra(comm, own_half);
  MPI_Comm_free(&comm);
  MPI_Comm_create(MPI_COMM_WORLD, MPI_GROUP_EMPTY, &comm);
  CHECK(comm == MPI_COMM_NULL);
}

// Nothing holds the ranks in step, so the next group's messages arrive during this one's.
static void creates_overlapping_subgroups_under_one_tag(void) {
  enum { rounds = 40 };
  Random random = random_stream(1);
  Members members[rounds];
  MPI_Comm comms[rounds];
  for (int round = 0; round < rounds; ++round) {
    Members* chosen = &members[round];
    *chosen = every(0, 1);
    for (int i = chosen->size - 1; i > 0; --i) {
      const int other = (int)random_below(&random, i + 1);
      const int moved = chosen->ranks[i];
      chosen->ranks[i] = chosen->ranks[other];
      chosen->ranks[other] = moved;
    }
    chosen->size = 1 + (int)random_below(&random, chosen->size);
    MPI_Group group = group_of(*chosen);
    int rank = 0;
    MPI_Group_rank(group, &rank);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comms[round]);
    CHECK_EQ(comms[round] == MPI_COMM_NULL, rank == MPI_UNDEFINED);
    MPI_Group_free(&group);
  }
  for (int round = 0; round < rounds; ++round) {
    if (comms[round] == MPI_COMM_NULL) continue;
    check_intra(comms[round], members[round]);
    MPI_Comm_free(&comms[round]);
  }
}

static void creates_a_subgroup_amid_the_parents_traffic(void) {
  MPI_Comm parent;
  MPI_Comm_dup(MPI_COMM_WORLD, &parent);
  const int one = 1;
  int sum = 0;
  int got = 0;
  MPI_Request requests[2];
  MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, parent, &requests[0]);
  if (world_rank() % 2) MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, parent, &requests[1]);
  MPI_Group group = group_of(every(0, 1));
  MPI_Comm comm;
  MPI_Comm_create_group(parent, group, 0, &comm);
  if (world_rank() % 2 == 0) MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, parent, &requests[1]);
  MPI_Send(&one, 1, MPI_INT, world_rank(), 0, parent);
  // The requests must keep it alive.
  MPI_Comm_free(&parent);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  CHECK_EQ(got, 1);
  CHECK_EQ(sum, world_size());
  check_intra(comm, every(0, 1));
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
}

static void holds_many_at_once(void) {
  enum { count = 70000 };  // more than 16 bits of context would allow
  static MPI_Comm comms[count];
  for (int i = 0; i < count; ++i) MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
  MPI_Comm last;
  MPI_Comm_dup(MPI_COMM_WORLD, &last);
  check_intra(last, every(0, 1));
  MPI_Comm_free(&last);
  for (int i = 0; i < count; ++i) MPI_Comm_free(&comms[i]);
}

static void refuses_mistakes(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Comm comm = MPI_COMM_WORLD;
  CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
  int size = 0;
  CHECK_CLASS(MPI_Comm_remote_size(MPI_COMM_WORLD, &size), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &comm), MPI_ERR_COMM);

  // One rank's mistake leaves nobody waiting.
  const int mistaken = world_rank() == 0;
  CHECK_CLASS(MPI_Comm_split(MPI_COMM_WORLD, mistaken ? -5 : MPI_UNDEFINED, 0, &comm),
              mistaken ? MPI_ERR_ARG : MPI_SUCCESS);

  MPI_Group world = group_of(every(0, 1));
  CHECK_CLASS(MPI_Comm_create_group(MPI_COMM_WORLD, world, MPI_ANY_TAG, &comm), MPI_ERR_TAG);
  if (world_size() > 1) {
    CHECK_CLASS(MPI_Comm_create(MPI_COMM_SELF, world, &comm), MPI_ERR_GROUP);
    CHECK_CLASS(MPI_Comm_create_group(MPI_COMM_SELF, world, 0, &comm), MPI_ERR_GROUP);
  }
  MPI_Group_free(&world);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  void (*const tests[])(void) = {duplicates_keep_traffic_apart,
                                 splits,
                                 splits_by_type,
                                 creates_from_groups,
                                 creates_overlapping_subgroups_under_one_tag,
                                 creates_a_subgroup_amid_the_parents_traffic};
  for (int skewed = 0; skewed < 2; ++skewed) {
    for (unsigned i = 0; i < sizeof tests / sizeof tests[0]; ++i) {
      if (skewed) skew_contexts();
      tests[i]();
    }
  }
  holds_many_at_once();
  refuses_mistakes();
  MPI_Finalize();
}
