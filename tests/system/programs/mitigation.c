// mitigation SCENARIO: ranks die, and the others go on with the calls of ULFM. Each that comes to
// the end prints "rank R went on".
#include <mpi-ext.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "check.h"

static MPI_Comm world;

static void die_if(int rank) {
  if (world_rank() == rank) raise(SIGKILL);
}

static void await_loss(int rank) {
  CHECK_CLASS(MPI_Recv(NULL, 0, MPI_INT, rank, 99, world, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
}

// Frees the group.
static void check_members(MPI_Group group, int count, const int* expected) {
  MPI_Group everyone;
  MPI_Comm_group(world, &everyone);
  int size = 0;
  MPI_Group_size(group, &size);
  CHECK_EQ(size, count);
  for (int i = 0, rank = 0; i < count; ++i) {
    MPI_Group_translate_ranks(group, 1, &i, everyone, &rank);
    CHECK_EQ(rank, expected[i]);
  }
  MPI_Group_free(&everyone);
  MPI_Group_free(&group);
}

static void wildcards(void) {
  int word = 0, flag = 1, index = -1, count = 0;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  if (world_rank() == 0) {
    MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, world, &requests[0]);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, world);
    CHECK_CLASS(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, world, statuses),
                MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Probe(MPI_ANY_SOURCE, 1, world, statuses), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Wait(requests, statuses), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK_CLASS(MPI_Test(requests, &flag, statuses), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK(!flag);
    CHECK_OK(MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 2, world, &requests[1]));
    CHECK_CLASS(MPI_Waitany(2, requests, &index, statuses), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_CLASS(statuses[1].MPI_ERROR, MPIX_ERR_PROC_FAILED_PENDING);
    MPI_Cancel(&requests[1]);
    CHECK_OK(MPI_Wait(&requests[1], statuses));
    MPI_Test_cancelled(statuses, &flag);
    CHECK(flag);

    CHECK_OK(MPIX_Comm_ack_failed(world, 1, &count));
    CHECK_OK(MPI_Test(requests, &flag, statuses));
    CHECK(!flag);
    MPI_Send(NULL, 0, MPI_INT, 2, 0, world);
    CHECK_OK(MPI_Wait(requests, statuses));
    CHECK_EQ(statuses[0].MPI_SOURCE, 2);
    CHECK_EQ(word, 42);
    return;
  }
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
  die_if(1);
  word = 42;
  MPI_Send(&word, 1, MPI_INT, 0, 0, world);
}

static void acknowledgements(void) {
  MPI_Group group;
  int flag = ~(1 << world_rank()), count = -1;
  die_if(3);
  CHECK_CLASS(MPIX_Comm_agree(world, &flag), MPIX_ERR_PROC_FAILED);
  CHECK_EQ(flag, ~0x17);
  if (world_rank() != 2) MPIX_Comm_failure_ack(world);
  CHECK_CLASS(MPIX_Comm_agree(world, &flag), MPIX_ERR_PROC_FAILED);
  MPIX_Comm_failure_ack(world);
  CHECK_OK(MPIX_Comm_agree(world, &flag));

  die_if(0);
  await_loss(0);
  MPIX_Comm_get_failed(world, &group);
  check_members(group, 2, (int[]){3, 0});
  MPIX_Comm_failure_get_acked(world, &group);
  check_members(group, 1, (int[]){3});
  MPIX_Comm_ack_failed(world, 0, &count);
  CHECK_EQ(count, 1);
  MPI_Comm shrunk;
  CHECK_OK(MPIX_Comm_shrink(world, &shrunk));
  MPI_Comm_group(shrunk, &group);
  check_members(group, 3, (int[]){1, 2, 4});
  CHECK_OK(MPI_Barrier(shrunk));
  MPI_Comm_free(&shrunk);
}

// Rank 0 dies with the lock of rank 1, for which rank 2 waits. That of rank 2 stays good.
static void lock_of_type(int type) {
  MPI_Win window;
  int* memory = NULL;
  MPI_Win_allocate(sizeof *memory, 1, MPI_INFO_NULL, world, &memory, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  if (world_rank() == 0) MPI_Win_lock(type, 1, 0, window);
  MPI_Barrier(world);
  if (world_rank() == 2) MPI_Send(NULL, 0, MPI_INT, 0, 0, world);
  if (world_rank() == 0) MPI_Recv(NULL, 0, MPI_INT, 2, 0, world, MPI_STATUS_IGNORE);
  die_if(0);
  CHECK_CLASS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window), MPIX_ERR_PROC_FAILED);
  for (int i = 0; i < 100; ++i) {
    CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window));
    CHECK_OK(MPI_Win_unlock(2, window));
  }
}

static void exclusive_lock(void) { lock_of_type(MPI_LOCK_EXCLUSIVE); }
static void shared_lock(void) { lock_of_type(MPI_LOCK_SHARED); }

static void die_within(int microseconds) {
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1 + microseconds}, NULL);
}

// Rank 0 spends nearly all its time within an accumulation.
static void accumulation(void) {
  enum { words = 1 << 16 };
  static int operand[words];
  MPI_Win window;
  int* memory = NULL;
  MPI_Win_allocate_shared(sizeof operand, 1, MPI_INFO_NULL, world, &memory, &window);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  MPI_Barrier(world);
  if (world_rank() == 0) die_within(20000);
  if (world_rank() != 0) await_loss(0);
  do {
    CHECK_OK(MPI_Accumulate(operand, words, MPI_INT, 1, 0, words, MPI_INT, MPI_SUM, window));
  } while (world_rank() == 0);
}

// All but the last three ranks die at random moments, among agreements and repairs.
static void storm(void) {
  Random random = random_stream(world_rank());
  MPI_Comm comm;
  MPI_Comm_dup(world, &comm);
  MPIX_Comm_agree(comm, &(int){0});
  if (world_rank() < world_size() - 3) die_within((int)random_below(&random, 30000));
  unsigned history = 0;
  for (int size = world_size(); size > 3; MPI_Comm_size(comm, &size)) {
    int flag = ~(1 << random_below(&random, 30));
    if (MPI_Barrier(comm) != MPI_SUCCESS) MPIX_Comm_revoke(comm);
    const int code = MPIX_Comm_agree(comm, &flag);
    history = (history * 31 + flag) * 31 + code;
    MPI_Comm shrunk;
    CHECK_OK(MPIX_Comm_shrink(comm, &shrunk));
    MPI_Comm_free(&comm);
    comm = shrunk;
  }
  unsigned first_history = history;
  CHECK_OK(MPI_Bcast(&first_history, 1, MPI_UNSIGNED, 0, comm));
  CHECK_EQ(history, first_history);
  MPI_Comm_free(&comm);
}

static void abort_self(void) {
  if (world_rank() == 0) MPI_Abort(MPI_COMM_SELF, 7);
  await_loss(0);
}

// Until a test takes a host away.
static void until_a_loss(void) {
  MPI_Barrier(world);
  if (world_rank() == 0) puts("ready");
  fflush(stdout);
  CHECK_CLASS(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE),
              MPIX_ERR_PROC_FAILED);
  await_loss(world_size() - 1);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*play)(void);
  } scenarios[] = {{"wildcards", wildcards},
                   {"acknowledgements", acknowledgements},
                   {"exclusive-lock", exclusive_lock},
                   {"shared-lock", shared_lock},
                   {"accumulation", accumulation},
                   {"storm", storm},
                   {"abort-self", abort_self},
                   {"until-a-loss", until_a_loss},
                   {NULL, NULL}};
  MPI_Init(&argc, &argv);
  world = MPI_COMM_WORLD;
  MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
  int chosen = 0;
  while (scenarios[chosen].name && strcmp(scenarios[chosen].name, argv[1]) != 0) ++chosen;
  CHECK(scenarios[chosen].name);
  scenarios[chosen].play();
  const int rank = world_rank();
  MPI_Finalize();
  printf("rank %d went on\n", rank);
  return 0;
}
