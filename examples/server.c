// A server that other jobs connect to, one after another. It adds up what each client's ranks
// send, and keeps a running total. See client.c.
//
//   mpiexec -n 1 server [CLIENTS] &       it prints its port, and publishes that as "adder"
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  char port[MPI_MAX_PORT_NAME];
  MPI_Open_port(MPI_INFO_NULL, port);
  MPI_Publish_name("adder", MPI_INFO_NULL, port);
  printf("%s\n", port);
  fflush(stdout);

  long total = 0;
  for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : -1; left != 0; --left) {
    MPI_Comm client = MPI_COMM_NULL;
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &client);
    // A client that fails must not take the server with it.
    MPI_Comm_set_errhandler(client, MPI_ERRORS_RETURN);
    long sum = 0;
    if (MPI_Reduce(NULL, &sum, 1, MPI_LONG, MPI_SUM, MPI_ROOT, client) == MPI_SUCCESS) {
      total += sum;
      MPI_Bcast(&total, 1, MPI_LONG, MPI_ROOT, client);
    }
    MPI_Comm_disconnect(&client);
  }

  MPI_Unpublish_name("adder", MPI_INFO_NULL, port);
  MPI_Close_port(port);
  MPI_Finalize();
  return 0;
}
