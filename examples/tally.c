// A rank that is replaced by a newer build while its peer goes on. Rank 0 sends the numbers from 1
// up, and knows nothing of Shoal. Rank 1 adds them up, and can hand its place over.
//
//   mpicc tally.c -o tally && mpicc -DEDITION=2 tally.c -o tally2
//   mpiexec -n 2 tally [NUMBERS] &       with no NUMBERS, until a line comes on standard input
//   shoal replace tally 1 -- ./tally2
#include <mpi.h>
#include <poll.h>
#include <shoal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef EDITION
#define EDITION 1
#endif

// What one build leaves to the next. It must hold no pointer.
typedef struct {
  long received;
  long sum;
} Tally;

static void feed(MPI_Comm line, long last) {
  struct pollfd input = {.fd = 0, .events = POLLIN};
  for (long number = 1; last > 0 ? number <= last : poll(&input, 1, 1) == 0; ++number) {
    MPI_Send(&number, 1, MPI_LONG, 1, 0, line);
  }
  MPI_Send(NULL, 0, MPI_LONG, 1, 1, line);
}

static void add_up(MPI_Comm line, Tally tally) {
  printf("edition %d goes on from number %ld\n", EDITION, tally.received + 1);
  fflush(stdout);
  for (;;) {
    // Here no request is open. Messages that are on their way pass to the new process.
    int wanted = 0;
    Shoal_Handover_poll(&wanted);
    if (wanted) Shoal_Handover(&tally, sizeof tally);  // returns only if that has failed

    long number = 0;
    MPI_Status status;
    MPI_Recv(&number, 1, MPI_LONG, 0, MPI_ANY_TAG, line, &status);
    if (status.MPI_TAG == 1) break;
    ++tally.received;
    tally.sum += number;
  }
  printf("edition %d: the sum of %ld numbers is %ld\n", EDITION, tally.received, tally.sum);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int took_over = 0;
  void* state = NULL;
  MPI_Count bytes = 0;
  Shoal_Takeover(&took_over, &state, &bytes);

  // The peers are past their collective calls, so a replacement must not make them again.
  Tally tally = {0, 0};
  MPI_Comm line = MPI_COMM_NULL;
  if (took_over) {
    if (bytes == sizeof tally) memcpy(&tally, state, sizeof tally);
    free(state);
    Shoal_Comm_recover("line", &line);
  } else {
    MPI_Comm_dup(MPI_COMM_WORLD, &line);
    MPI_Comm_set_name(line, "line");
  }

  int rank = 0;
  MPI_Comm_rank(line, &rank);
  if (rank == 0) feed(line, argc > 1 ? strtol(argv[1], NULL, 10) : 0);
  if (rank == 1) add_up(line, tally);
  MPI_Comm_free(&line);
  MPI_Finalize();
  return 0;
}
