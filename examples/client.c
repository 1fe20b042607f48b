// A client of server.c. Each of its ranks gives a number, and it prints the server's total.
//
//   mpiexec -n 3 client NUMBER [PORT]       with no PORT, it looks up the name "adder"
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char found[MPI_MAX_PORT_NAME] = "";
  if (rank == 0 && argc <= 2) MPI_Lookup_name("adder", MPI_INFO_NULL, found);

  MPI_Comm server = MPI_COMM_NULL;
  MPI_Comm_connect(argc > 2 ? argv[2] : found, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &server);
  const long number = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
  long total = 0;
  MPI_Reduce(&number, NULL, 1, MPI_LONG, MPI_SUM, 0, server);
  MPI_Bcast(&total, 1, MPI_LONG, 0, server);
  if (rank == 0) printf("the total is %ld\n", total);
  MPI_Comm_disconnect(&server);
  MPI_Finalize();
  return 0;
}
