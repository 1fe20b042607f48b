// A revoke ends every kind of call on its communicator, on all members, and harms no other.
// ranks: 1 2 5
// env: SHOAL_RECV_POOL_MAX=0
// abi: standard
#include <mpi-ext.h>
#include <stdlib.h>

#include "check.h"

enum { long_bytes = 1 << 20, flood = 3000 };

static MPI_Comm fresh(void) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  return comm;
}

static void revoke_from(int rank, MPI_Comm comm) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == rank) CHECK_OK(MPIX_Comm_revoke(comm));
}

static void await_revoke(MPI_Comm comm) {
  for (int revoked = 0; !revoked;) CHECK_OK(MPIX_Comm_is_revoked(comm, &revoked));
}

static void pending_calls_end(void) {
  MPI_Comm comm = fresh();
  const int next = (world_rank() + 1) % world_size();
  char* data = calloc(long_bytes, 1);
  int word = 0, revoked = 1;
  MPI_Request requests[5];
  MPI_Irecv(&word, 1, MPI_INT, next, 1, comm, &requests[0]);
  MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, &requests[1]);
  MPI_Issend(data, 1, MPI_BYTE, next, 3, comm, &requests[2]);
  MPI_Isend(data, long_bytes, MPI_BYTE, next, 4, comm, &requests[3]);
  requests[4] = MPI_REQUEST_NULL;
  if (world_rank() != 0) MPI_Ibarrier(comm, &requests[4]);
  MPIX_Comm_is_revoked(comm, &revoked);
  CHECK(!revoked);
  revoke_from(world_size() - 1, comm);
  for (int i = 0; i < 4 + (world_rank() != 0); ++i) {
    CHECK_CLASS(MPI_Wait(&requests[i], MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    CHECK(requests[i] == MPI_REQUEST_NULL);
  }
  free(data);
  MPI_Comm_free(&comm);
}

static void later_calls_fail(void) {
  MPI_Comm comm = fresh();
  const int next = (world_rank() + 1) % world_size();
  int word = 0, flag = 0;
  MPI_Request early, request;
  MPI_Isend(&word, 1, MPI_INT, next, 0, comm, &early);
  revoke_from(0, comm);
  await_revoke(comm);
  MPI_Wait(&early, MPI_STATUS_IGNORE);
  CHECK_CLASS(MPI_Send(&word, 1, MPI_INT, next, 0, comm), MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE),
              MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Probe(next, 0, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &flag, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  CHECK_OK(MPI_Isend(&word, 1, MPI_INT, next, 0, comm, &request));
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  MPI_Comm copy;
  CHECK_CLASS(MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, comm), MPIX_ERR_REVOKED);
  CHECK_OK(MPI_Ibarrier(comm, &request));
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Comm_dup(comm, &copy), MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Comm_spawn("no-such-program", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, comm, &copy,
                             MPI_ERRCODES_IGNORE),
              MPIX_ERR_REVOKED);
  MPI_Group group;
  MPI_Comm_group(comm, &group);
  if (world_size() > 1) CHECK_CLASS(MPI_Comm_create_group(comm, group, 0, &copy), MPIX_ERR_REVOKED);
  MPI_Group_free(&group);

  CHECK_OK(MPIX_Comm_shrink(comm, &copy));
  word = 1;
  CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, copy));
  CHECK_EQ(word, world_size());
  MPI_Comm_free(&copy);
  MPI_Comm_free(&comm);
}

// A group of one needs no message, so this stands for a child that gets ready as the revoke comes.
static void a_child_does_not_revive_it(void) {
  MPI_Comm comm, child;
  MPI_Group group;
  int flag = 0;
  MPI_Comm_dup(MPI_COMM_SELF, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPIX_Comm_revoke(comm);
  MPI_Comm_group(comm, &group);
  CHECK_OK(MPI_Comm_create_group(comm, group, 0, &child));
  CHECK_OK(MPI_Iprobe(0, 0, child, &flag, MPI_STATUS_IGNORE));
  CHECK_CLASS(MPI_Iprobe(0, 0, comm, &flag, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  MPI_Group_free(&group);
  MPI_Comm_free(&child);
  MPI_Comm_free(&comm);
}

// More sends than a receiver takes envelopes of, so that the revoke has to pass them.
static void a_flood_ends(void) {
  static MPI_Request requests[flood];
  MPI_Comm comm = fresh();
  for (int i = 0; i < flood; ++i) {
    MPI_Issend(NULL, 0, MPI_INT, (world_rank() + 1) % world_size(), 0, comm, &requests[i]);
  }
  if (world_rank() == 0) MPIX_Comm_revoke(comm);
  for (int i = 0; i < flood; ++i)
    CHECK_CLASS(MPI_Wait(&requests[i], MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  MPI_Comm_free(&comm);
}

// These sends lack credit, so their receiver is fetching them as the revoke comes.
static void messages_on_their_way_are_dropped(void) {
  enum { sends = 64, bytes = 200000 };
  static char data[bytes];
  MPI_Request requests[sends];
  MPI_Comm comm = fresh();
  for (int i = 0; i < sends && world_rank() == 0; ++i) {
    MPI_Isend(data, bytes, MPI_BYTE, world_size() - 1, 0, comm, &requests[i]);
  }
  if (world_rank() == 0) MPIX_Comm_revoke(comm);
  await_revoke(comm);
  int found = 0;
  CHECK_CLASS(MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &found, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  for (int i = 0; i < sends && world_rank() == 0; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  MPI_Comm_free(&comm);
}

// Ranks 1, 2 and 4 are all that rank 0 tells itself.
static void it_passes_those_who_have_freed(void) {
  MPI_Comm comm = fresh();
  const int keeps = world_rank() == 0 || world_rank() == 3;
  if (!keeps) MPI_Comm_free(&comm);
  revoke_from(0, comm);
  if (!keeps) return;
  CHECK_CLASS(MPI_Ssend(NULL, 0, MPI_INT, world_size() - 1, 0, comm), MPIX_ERR_REVOKED);
  await_revoke(comm);
  MPI_Comm_free(&comm);
}

// Others may still be making it.
static void it_may_come_at_once(void) {
  for (int round = 0; round < 20; ++round) {
    MPI_Comm comm = fresh();
    if (world_rank() == round % world_size()) MPIX_Comm_revoke(comm);
    await_revoke(comm);
    MPI_Comm_free(&comm);
  }
}

// Rank 0 comes late, so the others' messages have to wait for it.
static void groups_still_meet_after_the_worlds(void) {
  MPI_Group group;
  MPI_Comm side = fresh(), made;
  MPI_Comm_group(MPI_COMM_WORLD, &group);
  MPI_Barrier(side);
  MPIX_Comm_revoke(MPI_COMM_WORLD);
  for (double start = MPI_Wtime(); world_rank() == 0 && MPI_Wtime() < start + 0.1;) {
    int found = 0;
    MPI_Iprobe(0, 0, side, &found, MPI_STATUS_IGNORE);
  }
  CHECK_OK(MPI_Comm_create_from_group(group, "anew", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made));
  CHECK_OK(MPI_Barrier(made));
  MPI_Comm_free(&made);
  MPI_Comm_free(&side);
  MPI_Group_free(&group);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  pending_calls_end();
  later_calls_fail();
  a_child_does_not_revive_it();
  a_flood_ends();
  messages_on_their_way_are_dropped();
  it_passes_those_who_have_freed();
  it_may_come_at_once();
  groups_still_meet_after_the_worlds();
  return MPI_Finalize();
}
