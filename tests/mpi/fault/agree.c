// Agreeing and shrinking while nobody fails: blocking, many at once, and between two groups.
// ranks: 1 2 7
// abi: standard
#include <mpi-ext.h>

#include "check.h"

enum { at_once = 6 };

static void many_at_once(void) {
  int flags[at_once];
  MPI_Request requests[at_once + 1];
  MPI_Comm shrunk;
  for (int i = 0; i < at_once; ++i) {
    flags[i] = i % world_size() == world_rank() ? ~(1 << i) : ~0;
    MPIX_Comm_iagree(MPI_COMM_WORLD, &flags[i], &requests[i]);
  }
  MPIX_Comm_ishrink(MPI_COMM_WORLD, &shrunk, &requests[at_once]);
  MPI_Waitall(at_once + 1, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < at_once; ++i) CHECK_EQ(flags[i], ~(1 << i));
  int likeness = 0;
  MPI_Comm_compare(shrunk, MPI_COMM_WORLD, &likeness);
  CHECK_EQ(likeness, MPI_CONGRUENT);
  MPI_Barrier(shrunk);
  MPI_Comm_free(&shrunk);
}

static void between_groups(void) {
  const int side = world_rank() % 2;
  MPI_Comm half, inter, shrunk;
  MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - side, 0, &inter);
  int flag = ~(1 << world_rank());
  MPIX_Comm_agree(inter, &flag);
  CHECK_EQ(~flag, (side ? 0x5555 : 0xaaaa) & ((1 << world_size()) - 1));

  MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
  if (world_rank() == 1) MPIX_Comm_revoke(inter);
  CHECK_CLASS(MPI_Barrier(inter), MPIX_ERR_REVOKED);
  CHECK_OK(MPIX_Comm_shrink(inter, &shrunk));
  int remote_size = 0, count = 0;
  const int one = 1;
  MPI_Comm_remote_size(shrunk, &remote_size);
  CHECK_OK(MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, shrunk));
  CHECK_EQ(remote_size, (world_size() + side) / 2);
  CHECK_EQ(count, remote_size);
  MPI_Comm_free(&shrunk);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int round = 0; round < 50; ++round) {
    int flag = round % world_size() == world_rank() ? round : ~0;
    MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
    CHECK_EQ(flag, round);
  }
  many_at_once();
  if (world_size() > 1) between_groups();

  MPI_Group failed;
  int count = -1;
  MPIX_Comm_get_failed(MPI_COMM_WORLD, &failed);
  CHECK(failed == MPI_GROUP_EMPTY);
  MPIX_Comm_ack_failed(MPI_COMM_WORLD, world_size(), &count);
  CHECK_EQ(count, 0);
  return MPI_Finalize();
}
