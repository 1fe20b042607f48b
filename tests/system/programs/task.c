// task SCENARIO: a program for launchers other than mpiexec.
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

// Each rank reads what the next one of its host has stored in a shared window.
static int count_host_mates(void) {
  MPI_Comm mates;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &mates);
  int rank = 0, size = 0, unit = 0;
  MPI_Comm_rank(mates, &rank);
  MPI_Comm_size(mates, &size);
  int *own = NULL, *next = NULL;
  MPI_Win window;
  MPI_Aint bytes = 0;
  MPI_Win_allocate_shared(sizeof *own, sizeof *own, MPI_INFO_NULL, mates, &own, &window);
  MPI_Win_shared_query(window, (rank + 1) % size, &bytes, &unit, &next);
  MPI_Win_fence(0, window);
  *own = 100 + rank;
  MPI_Win_fence(0, window);
  CHECK_EQ(*next, 100 + (rank + 1) % size);
  MPI_Win_free(&window);
  MPI_Comm_free(&mates);
  return size;
}

static void tell_place(const char* label) {
  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0, found = 0, *application = NULL;
  MPI_Get_processor_name(host, &length);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &application, &found);
  printf("%s: %d of %d on %s with %d, application %d\n", label, world_rank(), world_size(), host,
         count_host_mates(), found ? *application : -1);
}

static int count_entries(const char* folder) {
  DIR* const listing = opendir(folder);
  CHECK(listing != NULL);
  int count = -2;
  while (readdir(listing)) ++count;
  closedir(listing);
  return count;
}

// What MPI_Init has left in the process.
static void tell_holdings(int inherited_descriptors) {
  struct sigaction on_pipe;
  sigaction(SIGPIPE, NULL, &on_pipe);
  if (world_rank() == 0) {
    printf("%d threads, %d descriptors, %s child, SIGPIPE %s\n", count_entries("/proc/self/task"),
           count_entries("/proc/self/fd") - inherited_descriptors,
           waitpid(-1, NULL, WNOHANG) < 0 ? "no" : "a",
           on_pipe.sa_handler == SIG_DFL ? "as it was" : "changed");
  }
  // The others dial only when they are dialled.
  for (int rank = 1; rank < world_size(); ++rank) {
    if (world_rank() == 0) MPI_Send(NULL, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
  }
  if (world_rank() != 0) MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void note_signal(int number) {
  static const char words[] = "warned\n";
  if (number == SIGTERM && write(STDOUT_FILENO, words, sizeof words - 1) < 0) _exit(2);
}

// The last rank dies, and leaves a child that has all its descriptors. The others will not go.
static void outstay(void) {
  signal(SIGTERM, note_signal);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == world_size() - 1) {
    if (fork() != 0) _exit(3);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
  }
  for (;;) pause();
}

int main(int argc, char** argv) {
  const int inherited_descriptors = count_entries("/proc/self/fd");
  MPI_Init(&argc, &argv);
  const char* const scenario = argv[1];
  if (strcmp(scenario, "holdings") == 0) {
    tell_holdings(inherited_descriptors);
  } else if (strcmp(scenario, "outstay") == 0) {
    outstay();
  } else if (strcmp(scenario, "abort_at_once") == 0) {
    if (world_rank() == 0) MPI_Abort(MPI_COMM_WORLD, 4);
    MPI_Barrier(MPI_COMM_WORLD);
  } else if (strcmp(scenario, "bad_call") == 0) {
    if (world_rank() == 0) MPI_Send(NULL, -1, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
  } else {
    tell_place(scenario);
  }
  MPI_Finalize();
  return 0;
}
