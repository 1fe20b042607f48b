// all_pairs [pause]: every rank trades checked messages of 1 B to 4 MiB with every other.
// With `pause` the ranks first print their process ids, and wait in MPI_Recv until rank 0's input
// ends; only neighbours have talked by then.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

enum { most_bytes = 4 << 20 };

static unsigned char byte_at(int from, int to, int place) {
  return (unsigned char)(from * 31 + to * 7 + place + place / 251);
}

static void trade(int distance, int bytes) {
  static unsigned char sent[most_bytes], received[most_bytes];
  const int rank = world_rank();
  const int to = (rank + distance) % world_size();
  const int from = (rank + world_size() - distance) % world_size();
  for (int i = 0; i < bytes; ++i) sent[i] = byte_at(rank, to, i);
  MPI_Sendrecv(sent, bytes, MPI_BYTE, to, 0, received, bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  for (int i = 0; i < bytes; ++i) {
    CHECK_MSG(received[i] == byte_at(from, rank, i), "byte %d of %d from %d", i, bytes, from);
  }
}

static void wait_for_end_of_input(void) {
  trade(1, 1);
  printf("%d %d\n", world_rank(), getpid());
  fflush(stdout);
  if (world_rank() != 0) {
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return;
  }
  while (getchar() != EOF) continue;
  for (int to = 1; to < world_size(); ++to) MPI_Send(NULL, 0, MPI_BYTE, to, 1, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc > 1) wait_for_end_of_input();
  for (int distance = 1; distance < world_size(); ++distance) {
    for (int bytes = 1; bytes <= most_bytes; bytes *= 4) trade(distance, bytes);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) printf("%d ranks traded\n", world_size());
  MPI_Finalize();
  return 0;
}
