// The last of five ranks is killed. Making a communicator with it then fails on every survivor,
// also in the other group of an intercommunicator, and the survivors can still make one among
// themselves.
#include <signal.h>
#include <stdio.h>

#include "../../mpi/comm/members.h"

static void check_lost(int code) { CHECK_CLASS(code, MPI_ERR_PROC_ABORTED); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int rank = world_rank();
  const int victim = world_size() - 1;
  MPI_Comm half;
  CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half));
  if (rank == victim) {
    for (int other = 0; other < victim; ++other) {
      MPI_Recv(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    raise(SIGKILL);
  }
  CHECK_OK(MPI_Send(NULL, 0, MPI_INT, victim, 0, MPI_COMM_WORLD));

  MPI_Comm comm;
  MPI_Request request;
  MPI_Group group = group_of(every(0, 1));
  check_lost(MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comm));
  MPI_Group_free(&group);
  check_lost(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  check_lost(MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm));
  check_lost(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &comm));
  CHECK_OK(MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request));
  check_lost(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_Comm_free(&comm));

  const Members survivors = every(victim - 1, -1);
  group = group_of(survivors);
  CHECK_OK(MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comm));
  check_intra(comm, survivors);
  MPI_Group_free(&group);
  MPI_Comm_free(&comm);
  MPI_Comm_free(&half);
  MPI_Finalize();
  printf("rank %d finalized\n", rank);
}
