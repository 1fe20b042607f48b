// ledger ROUNDS: a program that knows nothing of Shoal. In each round rank 0 reads a number from
// standard input, all ranks stir it into their floating-point state, and rank 0 appends the sum to
// the file `sums`. It prints the round, and waits while the file `hold` holds that number.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

enum { cells = 4096 };

static int is_held(long round) {
  char words[32] = "-1";
  FILE* file = fopen("hold", "r");
  if (!file) return 0;
  const int has_words = fgets(words, sizeof words, file) != NULL;
  fclose(file);
  return has_words && strtol(words, NULL, 10) == round;
}

static double stir(double input) {
  static double own[cells], other[cells];
  const int rank = world_rank(), size = world_size();
  MPI_Sendrecv(own, cells, MPI_DOUBLE, (rank + 1) % size, 0, other, cells, MPI_DOUBLE,
               (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  double sum = 0;
  for (int i = 0; i < cells; ++i)
    sum += own[i] = 0.7 * own[i] + 0.29 * other[cells - 1 - i] + input / (1 + i + rank);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const long rounds = strtol(argv[1], NULL, 10);
  FILE* ledger = world_rank() == 0 ? fopen("sums", "w") : NULL;
  for (long round = 0; round < rounds; ++round) {
    double input = 0;
    if (ledger) {
      char line[4096];
      CHECK(fgets(line, sizeof line, stdin));
      input = strtod(line, NULL);
      printf("round %ld\n", round);
      fflush(stdout);
      do {
        usleep(1000);
      } while (is_held(round));
    }
    MPI_Bcast(&input, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    const double sum = stir(input);
    if (ledger) fprintf(ledger, "%ld %a\n", round, sum);
    if (ledger && round % 7 == 0) fflush(ledger);
  }
  if (ledger) fclose(ledger);
  return MPI_Finalize();
}
