// A job with all that a stranger might be after: a port, a window, and channels between neighbours.
// Rank 0 writes the port's name to the file `port`. Once there is a file `stop`, all pairs trade,
// so those that are not neighbours attach only then.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

static void write_port(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Open_port(MPI_INFO_NULL, port);
  FILE* file = fopen("port", "w");
  CHECK(file && fputs(port, file) > 0 && fclose(file) == 0);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank(), size = world_size();
  int got = 0, *memory;
  MPI_Win window;
  MPI_Comm pair;
  MPI_Group world, neighbours;
  const int members[2] = {rank & ~1, rank | 1};
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 2, members, &neighbours);
  MPI_Comm_create_group(MPI_COMM_WORLD, neighbours, 0, &pair);
  MPI_Win_allocate(4096, 1, MPI_INFO_NULL, pair, &memory, &window);
  if (rank == 0) write_port();
  printf("ready\n");
  fflush(stdout);
  while (access("stop", F_OK) != 0) usleep(10000);

  for (int distance = 1; distance < size; ++distance) {
    const int from = (rank + size - distance) % size;
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + distance) % size, 0, &got, 1, MPI_INT, from, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(got, from);
  }
  MPI_Win_free(&window);
  MPI_Comm_free(&pair);
  MPI_Group_free(&neighbours);
  MPI_Group_free(&world);
  if (rank == 0) printf("all traded\n");
  MPI_Finalize();
  return 0;
}
