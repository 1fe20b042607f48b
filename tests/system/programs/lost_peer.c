// The last rank is killed while the others have operations under way with it. Those, and later
// ones, end in an error, and the survivors go on with each other. With the argument "unconnected",
// it dies before any rank has spoken to it.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "../../mpi/p2p/payload.h"

enum { PID, NEVER, LARGE = 4 * MIB };

static char large[LARGE];
static int victim;

static void check_failure(int code, int error_class) {
  char cause[MPI_MAX_ERROR_STRING];
  MPI_Error_string(code, cause, &(int){0});
  CHECK_CLASS(code, error_class);
  CHECK_MSG(strstr(cause, "has failed") || strstr(cause, " lost"), "the cause is \"%s\"", cause);
}

static void check_lost(int code) { check_failure(code, MPI_ERR_PROC_ABORTED); }

// A victim that killed itself on a message might die before the sender knew that it was received.
static void kill_victim_when_all_are_here(MPI_Comm survivors, int pid) {
  CHECK_OK(MPI_Barrier(survivors));
  if (world_rank() == 0) CHECK_EQ(kill(pid, SIGKILL), 0);
}

static void pending_operations(MPI_Comm survivors) {
  MPI_Request requests[5];
  MPI_Status statuses[2];
  int pid = 0;
  CHECK_OK(MPI_Sendrecv_replace(&pid, 1, MPI_INT, victim, PID, victim, PID, MPI_COMM_WORLD,
                                MPI_STATUS_IGNORE));
  MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, NEVER, survivors, &requests[0]);
  MPI_Irecv(NULL, 0, MPI_BYTE, victim, NEVER, MPI_COMM_WORLD, &requests[1]);
  MPI_Issend(NULL, 0, MPI_BYTE, victim, NEVER, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(large, LARGE, MPI_BYTE, victim, NEVER, MPI_COMM_WORLD, &requests[3]);
  MPI_Ibarrier(MPI_COMM_WORLD, &requests[4]);
  CHECK_OK(MPI_Bsend(large, LARGE, MPI_BYTE, victim, NEVER, MPI_COMM_WORLD));
  kill_victim_when_all_are_here(survivors, pid);

  check_failure(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
  CHECK_CLASS(statuses[0].MPI_ERROR, MPI_ERR_PENDING);
  CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_PROC_ABORTED);
  for (int i = 2; i < 5; ++i) check_lost(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
  MPI_Cancel(&requests[0]);
  CHECK_OK(MPI_Wait(&requests[0], statuses));
  CHECK(was_cancelled(statuses));
}

static void later_operations(void) {
  int value = 0;
  MPI_Message message;
  const MPI_Comm world = MPI_COMM_WORLD;
  check_lost(MPI_Recv(&value, 1, MPI_INT, victim, NEVER, world, MPI_STATUS_IGNORE));
  check_lost(MPI_Send(&value, 1, MPI_INT, victim, NEVER, world));
  check_lost(MPI_Bsend(&value, 1, MPI_INT, victim, NEVER, world));
  check_lost(MPI_Probe(victim, NEVER, world, MPI_STATUS_IGNORE));
  check_lost(MPI_Mprobe(victim, NEVER, world, &message, MPI_STATUS_IGNORE));
  check_lost(MPI_Sendrecv_replace(large, LARGE, MPI_BYTE, victim, NEVER, MPI_PROC_NULL, NEVER,
                                  world, MPI_STATUS_IGNORE));
  check_lost(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, world));
  check_lost(MPI_Allreduce(MPI_IN_PLACE, large, LARGE / 4, MPI_INT, MPI_SUM, world));
  check_lost(MPI_Bcast(&value, 1, MPI_INT, victim, world));
  check_lost(MPI_Barrier(world));
}

static MPI_Comm survivors_only(void) {
  MPI_Group all;
  MPI_Group others;
  MPI_Comm survivors;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  MPI_Group_excl(all, 1, &victim, &others);
  CHECK_OK(MPI_Comm_create_group(MPI_COMM_WORLD, others, 0, &survivors));
  MPI_Group_free(&others);
  MPI_Group_free(&all);
  return survivors;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int connected = strcmp(argv[1], "unconnected") != 0;
  victim = world_size() - 1;
  if (world_rank() == victim) {
    if (!connected) raise(SIGKILL);
    for (int rank = 0; rank < victim; ++rank) {
      int pid = getpid();
      MPI_Sendrecv_replace(&pid, 1, MPI_INT, rank, PID, rank, PID, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE);
    }
    for (;;) pause();
  }

  MPI_Comm survivors = survivors_only();
  MPI_Buffer_attach(malloc(LARGE + MPI_BSEND_OVERHEAD), LARGE + MPI_BSEND_OVERHEAD);
  if (connected) pending_operations(survivors);
  later_operations();
  detach_and_free_buffer();
  int count = 1;
  CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, survivors));
  CHECK_EQ(count, victim);
  MPI_Comm_free(&survivors);
  const int rank = world_rank();
  CHECK_OK(MPI_Finalize());
  printf("rank %d finalized\n", rank);
}
