// Until told to stop (rounds.h), four OpenMP threads on each rank do work whose result is checked
// against one thread's. They spend their time in the runtime's loops, locks, barriers and tasks.
#include <math.h>

#include "rounds.h"

enum { threads = 4, terms = 20000, tasks = 16 };

static long rounds_of_this_thread;
#pragma omp threadprivate(rounds_of_this_thread)

static double term(long round, int rank, int i) { return sin((double)(round + rank) + 1e-3 * i); }

static void fill_in_parallel(long round, int rank, double* values) {
  int members = 0;
  int tasks_done = 0;
#pragma omp parallel num_threads(threads)
  {
    CHECK_EQ(rounds_of_this_thread++, round);
#pragma omp for schedule(dynamic, 64)
    for (int i = 0; i < terms; ++i) values[i] = term(round, rank, i);
#pragma omp critical
    ++members;
#pragma omp single
    for (int i = 0; i < tasks; ++i) {
#pragma omp task shared(tasks_done)
#pragma omp atomic
      ++tasks_done;
    }
  }
  CHECK_EQ(members, threads);
  CHECK_EQ(tasks_done, tasks);
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int rank = world_rank();
  const int next = (rank + 1) % world_size();
  const int previous = (rank + world_size() - 1) % world_size();
  static double values[terms];
  long round = 0;
  for (; another_round(round); ++round) {
    fill_in_parallel(round, rank, values);
    MPI_Sendrecv_replace(values, terms, MPI_DOUBLE, next, 0, previous, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    for (int i = 0; i < terms; ++i) CHECK(values[i] == term(round, previous, i));
  }
  report_right(round);
  MPI_Finalize();
  return 0;
}
