// Checks of an intercommunicator that spawning or connecting has made.
#pragma once

#include <stdlib.h>

#include "check.h"

static inline int rank_in(MPI_Comm comm) {
  int rank = -1;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static inline int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

static inline int remote_size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_remote_size(comm, &size);
  return size;
}

// Every rank trades a long message with every remote one; then the groups merge, and reduce.
static inline void exercise(MPI_Comm inter, int high) {
  enum { words = 80000 };
  int* sent = malloc(2 * words * sizeof *sent);
  CHECK(sent);
  int* received = sent + words;
  for (int other = 0; other < remote_size_of(inter); ++other) {
    for (int i = 0; i < words; ++i) sent[i] = i + 7 * rank_in(inter) + 1000 * other;
    MPI_Sendrecv(sent, words, MPI_INT, other, 0, received, words, MPI_INT, other, 0, inter,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < words; ++i) CHECK(received[i] == i + 7 * other + 1000 * rank_in(inter));
  }
  free(sent);

  MPI_Comm all;
  MPI_Intercomm_merge(inter, high, &all);
  CHECK_EQ(rank_in(all), rank_in(inter) + (high ? remote_size_of(inter) : 0));
  int sum = rank_in(all);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, all);
  CHECK_EQ(sum, size_of(all) * (size_of(all) - 1) / 2);
  MPI_Comm_disconnect(&all);
  CHECK(all == MPI_COMM_NULL);
}
