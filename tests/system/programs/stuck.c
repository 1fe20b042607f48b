// stuck HOW: hangs, or only seems to, in the way named. Each rank prints "ready" first. Those that
// are slow wait for a file `go`. The test finds lines by their comments.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static const char* how;
static int rank, size, value;
static int is(const char* word) { return strcmp(how, word) == 0; }

static void await_go(void) {
  while (access("go", F_OK) != 0) usleep(10000);
}

static void receive(int from, int tag, MPI_Comm comm) {
  int got;
  MPI_Recv(&got, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE);  // the receive
}

static void* receive_in_thread(void* tag) {
  receive(1 - rank, (int)(intptr_t)tag, MPI_COMM_WORLD);
  return NULL;
}

static void* send_late(void* unused) {
  await_go();
  MPI_Send(&value, 1, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD);
  return unused;
}

static void use_threads(void) {
  pthread_t threads[2];
  pthread_create(&threads[0], NULL, receive_in_thread, (void*)1);
  pthread_create(&threads[1], NULL, is("threads") ? receive_in_thread : send_late, (void*)2);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
}

// The first receive is not the one that is waited for.
static void use_requests(MPI_Comm comm) {
  int got[3], done = 0;
  MPI_Request requests[3];
  for (int tag = 0; tag < 3; ++tag) {
    MPI_Irecv(&got[tag], 1, MPI_INT, 1 - rank, tag, comm, &requests[tag]);
  }
  if (is("waitall")) MPI_Waitall(2, &requests[1], MPI_STATUSES_IGNORE);
  while (!done) {
    MPI_Testall(3, requests, &done, MPI_STATUSES_IGNORE);
    usleep(1000);
  }
}

static void use_collectives(MPI_Comm other) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (is("slow") && rank == 0) await_go();
  if (is("different") && rank == 0) MPI_Bcast(&value, 1, MPI_INT, 1, MPI_COMM_WORLD);
  if (is("different") && rank == 1)
    MPI_Reduce(&rank, &value, 1, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD);
  if (is("crossed") && rank == 0) MPI_Barrier(other);
  if (!is("barrier") || rank != 2) MPI_Barrier(MPI_COMM_WORLD);  // the barrier
}

static void use_messages(MPI_Comm other) {
  enum { long_bytes = 1 << 20 };
  static char bytes[long_bytes];
  const int next = (rank + 1) % size;
  if (is("cycle")) receive(next, 7, MPI_COMM_WORLD);  // the cycle
  if (is("sends")) MPI_Send(bytes, long_bytes, MPI_BYTE, next, 0, MPI_COMM_WORLD);
  while (is("flood")) MPI_Send(bytes, 1024, MPI_BYTE, next, 0, MPI_COMM_WORLD);
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 6, MPI_COMM_WORLD);
  if (rank == 1 && is("tag")) receive(0, 5, MPI_COMM_WORLD);
  if (rank == 1 && is("probe")) MPI_Probe(MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1 && is("communicator")) receive(0, 6, other);
  if (!is("late")) return;
  if (rank == 0) await_go();
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 5, MPI_COMM_WORLD);
  if (rank == 1) receive(0, 5, MPI_COMM_WORLD);
  if (rank == 1) receive(0, 6, MPI_COMM_WORLD);
}

// The test cuts the link between `go` and the message.
static void use_cut_link(void) {
  if (rank == 0) await_go();
  if (rank == 1) receive(0, 1, MPI_COMM_WORLD);
  MPI_Send(&value, 1, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD);
  if (rank == 0) receive(1, 1, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  how = argv[1];
  const int threaded = is("threads") || is("helper");
  MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &value);
  rank = world_rank();
  size = world_size();
  MPI_Comm other;
  MPI_Comm_dup(MPI_COMM_WORLD, &other);
  MPI_Comm_set_name(other, "other");
  MPI_Barrier(other);
  printf("ready\n");
  fflush(stdout);
  if (threaded) {
    use_threads();
  } else if (is("waitall") || is("poll")) {
    use_requests(other);
  } else if (is("barrier") || is("slow") || is("different") || is("crossed")) {
    use_collectives(other);
  } else if (is("link")) {
    use_cut_link();
  } else {
    use_messages(other);
  }
  MPI_Comm_free(&other);
  MPI_Finalize();
  return 0;
}
