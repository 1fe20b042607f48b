// Rank 0 prints the first word of the library's version, and how many ranks took part in a sum.
// Tests also build this file against other MPIs and as C++, so it uses nothing but <mpi.h>.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  int rank = 0;
  int ranks = 1;
  MPI_Init(&argc, &argv);
  MPI_Get_library_version(version, &length);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%.*s %d\n", (int)strcspn(version, " "), version, ranks);
  MPI_Finalize();
  return 0;
}
