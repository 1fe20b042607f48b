// Ends in the way that its argument names.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

// NOLINTNEXTLINE(bugprone-signal-handler): that this works is what is tested.
static void abort_on_signal(int number) { MPI_Abort(MPI_COMM_WORLD, number); }

static void* abort_on_thread(void* unused) {
  usleep(50000);
  MPI_Abort(MPI_COMM_WORLD, 33);
  return unused;
}

int main(int argc, char** argv) {
  const char* way = argv[1];
  int value, provided;
  pthread_t thread;
  printf("still in the buffer\n");
  if (strcmp(way, "call-before") == 0) MPI_Comm_rank(MPI_COMM_WORLD, &value);
  if (strcmp(way, "abort-before") == 0) MPI_Abort(MPI_COMM_WORLD, 256);
  MPI_Init_thread(&argc, &argv, argc > 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);

  if (strcmp(way, "call-after") == 0 || strcmp(way, "init-after") == 0) {
    MPI_Finalize();
    return way[0] == 'c' ? MPI_Barrier(MPI_COMM_WORLD) : MPI_Init(NULL, NULL);
  }
  if (world_rank() == 1) {
    if (strcmp(way, "bad-rank") == 0) MPI_Send(&value, 1, MPI_INT, 9, 0, MPI_COMM_WORLD);
    if (strcmp(way, "thread") == 0) pthread_create(&thread, NULL, abort_on_thread, NULL);
    if (strcmp(way, "signal") == 0) {
      signal(SIGALRM, abort_on_signal);
      ualarm(1000, 0);
    }
  }
  MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return 0;
}
