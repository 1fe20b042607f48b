// A job for the benchmark to pause and move, which tells how long it was held up.
//
//   mpiexec -n N bystander ring|all-pairs MEBIBYTES
//
// In each step the ranks trade 8 bytes, with their neighbours or with all, and meet in an
// allreduce. The last rank also has that much memory, of which it rewrites the first 16 MiB in each
// step. Rank 0 prints "ready", and at the end of its input "longest step MILLISECONDS".
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MiB = 1024 * 1024, rewritten_bytes = 16 * MiB, warm_up_steps = 20 };

static int rank, size;

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "bystander: rank %d: %s\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void trade(long step, int distance) {
  long theirs = -1;
  MPI_Sendrecv(&step, 1, MPI_LONG, (rank + distance) % size, 0, &theirs, 1, MPI_LONG,
               (rank + size - distance) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  require(theirs == step, "a message came wrong");
}

static int input_has_ended(void) {
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  int ended = rank == 0 && poll(&input, 1, 0) > 0;
  MPI_Allreduce(MPI_IN_PLACE, &ended, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  return ended;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(argc == 3, "usage: bystander ring|all-pairs MEBIBYTES");
  const int farthest = strcmp(argv[1], "all-pairs") == 0 ? size - 1 : 1;
  const size_t words = rank == size - 1 ? strtoul(argv[2], NULL, 10) * MiB / sizeof(long) : 0;
  const size_t rewritten = words == 0 ? 0 : rewritten_bytes / sizeof(long);
  long* memory = calloc(words + 1, sizeof(long));
  require(memory != NULL && rewritten <= words, "too much or too little memory");
  for (size_t i = 0; i < words; ++i) memory[i] = (long)i;

  double longest = 0;
  double previous = 0;
  long step = 0;
  for (int ended = 0; !ended; ++step) {
    for (size_t i = 0; i < rewritten; ++i) ++memory[i];
    for (int distance = 1; distance <= farthest; ++distance) trade(step, distance);
    ended = input_has_ended();
    const double now = MPI_Wtime();
    if (step > warm_up_steps && now - previous > longest) longest = now - previous;
    previous = now;
    if (rank == 0 && step == warm_up_steps) {
      puts("ready");
      fflush(stdout);
    }
  }

  for (size_t i = 0; i < words; ++i) {
    require(memory[i] == (long)i + (i < rewritten ? step : 0), "memory has changed");
  }
  if (rank == 0) printf("longest step %g\n", 1e3 * longest);
  free(memory);
  MPI_Finalize();
  return 0;
}
