// Uses its standard streams in every round (rounds.h), so that a lost or doubled byte shows.
//
// Each rank prints "line RANK ROUND". Rank 0 counts on standard error too, and ends each of those
// lines a round later. While there is a file `read`, a rank copies some of its standard input to
// the file input.RANK, and at the end of it prints "rank R has read all". On SIGUSR1 it prints
// "rank R got a signal".
#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "rounds.h"

static volatile sig_atomic_t signals;

static void count_signal(int number) {
  (void)number;
  ++signals;
}

// Gives 0 at the end of the input.
static int copy_some_input(void) {
  struct pollfd input = {STDIN_FILENO, POLLIN, 0};
  if (access("read", F_OK) != 0 || poll(&input, 1, 0) != 1) return 1;
  char bytes[997];
  const ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
  CHECK(size >= 0);
  char name[32];
  snprintf(name, sizeof name, "input.%d", world_rank());
  const int copy = open(name, O_WRONLY | O_CREAT | O_APPEND, 0644);
  CHECK_EQ(write(copy, bytes, (size_t)size), size);
  close(copy);
  if (size == 0) printf("rank %d has read all\n", world_rank());
  return size > 0;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
  sigaction(SIGUSR1, &action, NULL);
  int reading = 1;
  int signals_told = 0;
  long round = 0;
  for (; another_round(round); ++round) {
    printf("line %d %ld\n", world_rank(), round);
    if (world_rank() == 0) fprintf(stderr, "\n%ld", round);
    if (reading) reading = copy_some_input();
    for (; signals_told < signals; ++signals_told) printf("rank %d got a signal\n", world_rank());
    fflush(stdout);
  }
  report_right(round);
  MPI_Finalize();
  return 0;
}
