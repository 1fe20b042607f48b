// ending HOW [STATUS]: the last rank ends in the way named, while the others wait for it.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static const char* how;
static int is(const char* word) { return strcmp(how, word) == 0; }

static int end_last_rank(int status, const char* command) {
  if (is("abort")) {
    printf("last words\n");
    fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  if (is("exit")) exit(status);
  if (is("killed") || is("survive")) raise(SIGKILL);
  if (is("never")) {
    printf("ready\n");
    fflush(stdout);
    for (;;) pause();
  }
  if (is("system")) CHECK_EQ(system(command), 0);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  if (is("system")) CHECK_EQ(system(command), 0);
  return status;
}

int main(int argc, char** argv) {
  how = argv[1];
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  const int size = world_size();
  if (is("survive")) MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  // Under "survive", a rank that is slow here may already hear of the loss.
  MPI_Barrier(MPI_COMM_WORLD);
  if (is("well") && rank == 0) printf("a job of %d\n", size);
  if (rank == size - 1) return end_last_rank(argc > 2 ? atoi(argv[2]) : 0, argv[argc - 1]);

  if (is("survive")) {
    int value = 0;
    CHECK(MPI_Recv(&value, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) != 0);
    CHECK_OK(MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % (size - 1), 0, &value, 1, MPI_INT,
                          (rank + size - 2) % (size - 1), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  } else {
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
  if (is("late")) usleep(300000);
  if (is("late") || is("survive")) printf("rank %d finished\n", rank);
  return 0;
}
