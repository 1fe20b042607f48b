// A pool of spawned workers. The manager starts more copies of this program, and hands each a
// stretch of numbers whenever it is free. Together they count the primes below a limit.
//
//   ./pool [WORKERS [LIMIT]]       it needs no mpiexec; under one, it can use that job's hosts
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { stretch = 20000, task_tag = 1, result_tag, stop_tag };

static long primes_in(long first, long end) {
  long count = 0;
  for (long number = first < 2 ? 2 : first; number < end; ++number) {
    long divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    count += divisor * divisor > number;
  }
  return count;
}

// Each result asks for the next task, so the first one is empty.
static void work(MPI_Comm manager) {
  for (long count = 0;;) {
    long task[2];
    MPI_Status status;
    MPI_Sendrecv(&count, 1, MPI_LONG, 0, result_tag, task, 2, MPI_LONG, 0, MPI_ANY_TAG, manager,
                 &status);
    if (status.MPI_TAG == stop_tag) return;
    count = primes_in(task[0], task[1]);
  }
}

static long manage(MPI_Comm workers, long limit) {
  int working = 0;
  MPI_Comm_remote_size(workers, &working);
  long total = 0;
  for (long next = 0; working > 0; next += stretch) {
    long count = 0;
    MPI_Status status;
    MPI_Recv(&count, 1, MPI_LONG, MPI_ANY_SOURCE, result_tag, workers, &status);
    total += count;
    const long task[2] = {next, next + stretch < limit ? next + stretch : limit};
    MPI_Send(task, 2, MPI_LONG, status.MPI_SOURCE, next < limit ? task_tag : stop_tag, workers);
    working -= next >= limit;
  }
  return total;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm others = MPI_COMM_NULL;
  MPI_Comm_get_parent(&others);
  if (others != MPI_COMM_NULL) {
    work(others);
  } else {
    const int workers = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 3;
    const long limit = argc > 2 ? strtol(argv[2], NULL, 10) : 1000000;
    MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, workers, MPI_INFO_NULL, 0, MPI_COMM_SELF, &others,
                   MPI_ERRCODES_IGNORE);
    printf("%d workers found %ld primes below %ld\n", workers, manage(others, limit), limit);
  }
  MPI_Comm_disconnect(&others);
  MPI_Finalize();
  return 0;
}
