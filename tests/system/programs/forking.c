// Ranks that fork and call system() while their messages are under way.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { bytes = 1 << 20 };
static char sent[bytes], received[bytes];

static void child_that_scribbles_and_exits(void) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    memset(sent, -1, bytes);
    memset(received, -1, bytes);
    exit(7);  // not _exit: the library's exit handlers run too
  }
  int status = 0;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

// It holds copies of every descriptor until the rank has ended.
static void child_that_lingers(void) {
  int ends[2];
  CHECK_EQ(pipe(ends), 0);
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    char byte = 0;
    close(ends[1]);
    _exit((int)read(ends[0], &byte, 1));
  }
  close(ends[0]);
}

static void command_that_inherits_nothing(void) {
  const int status = system(
      "find /proc/$$/fd/ ! -name '[012]' -lname 'socket:*' -o -lname '*memfd:*' "
      "-o -lname 'anon_inode:*' | grep . || exit 5");
  CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 5);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int right = (world_rank() + 1) % world_size();
  const int left = (world_rank() + world_size() - 1) % world_size();
  void (*const children[])(void) = {child_that_scribbles_and_exits, command_that_inherits_nothing,
                                    child_that_lingers};
  for (int round = 0; round < 9; ++round) {
    MPI_Request requests[2];
    memset(sent, round * 8 + world_rank(), bytes);
    MPI_Irecv(received, bytes, MPI_BYTE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(sent, bytes, MPI_BYTE, right, 0, MPI_COMM_WORLD, &requests[1]);
    children[round % 3]();
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < bytes; ++i) CHECK_EQ(received[i], round * 8 + left);
  }
  MPI_Finalize();
  puts("done");
  return 0;
}
