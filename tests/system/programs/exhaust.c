// exhaust WHAT: two ranks, of which rank 1 runs out of something in the way named.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

static const char* what;
static int is(const char* word) { return strcmp(what, word) == 0; }

static void use_all_descriptors(void) {
  CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}), 0);
  while (open("/dev/null", O_RDONLY) >= 0) continue;
}

static void allow_little_more_memory(void) {
  long pages = 0;
  FILE* sizes = fopen("/proc/self/statm", "r");
  CHECK(sizes && fscanf(sizes, "%ld", &pages) == 1);
  const rlim_t bytes = pages * 4096 + (16 << 20);
  CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}), 0);
}

// The ranks have no channel yet.
static void lack_descriptors(int rank) {
  if (rank == 1) use_all_descriptors();
  if (rank == 1) CHECK_EQ(symlink("full", "full"), 0);
  char target[8];
  while (readlink("full", target, sizeof target) < 0) usleep(1000);
  if (rank == is("dialling")) {
    MPI_Ssend(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void lack_memory(int rank) {
  static char bytes[64 << 10];
  void* memory;
  MPI_Win window;
  MPI_Request request;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) allow_little_more_memory();
  if (is("window")) MPI_Win_allocate(64 << 20, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  if (is("alloc") && rank == 1) MPI_Alloc_mem(64 << 20, MPI_INFO_NULL, &memory);
  while (is("requests") && rank == 1) MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  while (is("messages")) MPI_Send(bytes, sizeof bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
}

static void share_a_large_window(void) {
  enum { bytes = 64 << 20 };
  char* memory;
  MPI_Win window;
  MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  for (int at = 0; at < bytes; at += 4096) memory[at] = 1;
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
  what = argv[1];
  MPI_Init(&argc, &argv);
  if (is("dialling") || is("accepting")) {
    lack_descriptors(world_rank());
  } else if (is("shm")) {
    share_a_large_window();
  } else {
    lack_memory(world_rank());
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
