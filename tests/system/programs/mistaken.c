// Every rank makes the mistake that the argument names.
#include <mpi.h>
#include <string.h>

int main(int argc, char** argv) {
  const char* mistake = argv[1];
  int rank = 0;
  int size = 0;
  int data[2] = {0};
  int sum = 0;
  if (strcmp(mistake, "no-init") != 0) MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(mistake, "two-inits") == 0) MPI_Init(&argc, &argv);
  if (strcmp(mistake, "no-finalize") == 0) return 0;
  if (strcmp(mistake, "rank") == 0) MPI_Send(data, 1, MPI_INT, size, 0, MPI_COMM_WORLD);
  if (strcmp(mistake, "truncation") == 0) {
    MPI_Sendrecv(data, 2, MPI_INT, rank ^ 1, 0, &sum, 1, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  if (strcmp(mistake, "no-commit") == 0) {
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Bcast(data, 1, pair, 0, MPI_COMM_WORLD);
  }
  if (strcmp(mistake, "one-buffer") == 0) {
    MPI_Allreduce(&sum, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
