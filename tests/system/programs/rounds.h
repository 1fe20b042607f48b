// For programs that work in rounds until a test tells them to stop, through files in the working
// folder: rank 0 removes `ping` to show that it is running, and `stop` ends the work.
#pragma once

#include <stdio.h>
#include <unistd.h>

#include "check.h"

// Collective. `round` counts from 0, and must be the same on all ranks.
static inline int another_round_in(MPI_Comm comm, long round) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  long words[3] = {0, round, -round};
  if (rank == 0) {
    usleep(1000);  // leaves the cores to the commands under test
    words[0] = access("stop", F_OK) == 0;
  }
  MPI_Allreduce(MPI_IN_PLACE, words, 3, MPI_LONG, MPI_MAX, comm);
  CHECK_EQ(words[1], round);
  CHECK_EQ(words[2], -round);
  if (rank == 0) unlink("ping");
  return !words[0];
}

static inline int another_round(long round) { return another_round_in(MPI_COMM_WORLD, round); }

// Collective; call it when every check has passed.
static inline void report_right(long rounds) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) printf("right after %ld rounds\n", rounds);
}
