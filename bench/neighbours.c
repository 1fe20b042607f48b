// A job in which each rank trades with its two neighbours, and with nobody else.
//
//   mpiexec -n N neighbours [memory]
//
// A count goes once round the ring, and rank 0 prints "N ranks". With `memory`, the rank in the
// middle also prints "KIBIBYTES KiB", its resident anonymous memory while all ranks are running.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long anonymous_kibibytes(void) {
  static const char field[] = "Anonymous:";
  long kibibytes = -1;
  FILE* file = fopen("/proc/self/smaps_rollup", "r");
  for (char line[200]; file && fgets(line, sizeof line, file);) {
    if (strncmp(line, field, strlen(field)) == 0)
      kibibytes = strtol(line + strlen(field), NULL, 10);
  }
  if (file) fclose(file);
  return kibibytes;
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;

  int count = 0;
  MPI_Sendrecv_replace(&count, 1, MPI_INT, next, 0, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank != 0) MPI_Recv(&count, 1, MPI_INT, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (argc > 1 && rank == size / 2) printf("%ld KiB\n", anonymous_kibibytes());
  ++count;
  MPI_Send(&count, 1, MPI_INT, next, 1, MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Recv(&count, 1, MPI_INT, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("%d ranks\n", count);
  }
  MPI_Finalize();
  return 0;
}
