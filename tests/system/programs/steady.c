// steady [MEBIBYTES]: until told to stop (rounds.h), every rank trades checked messages of 8 B to
// 512 KiB with every other, and rewrites and checks a part of that much memory (default 1).
// A rank prints "rank R on HOST" at the start, and whenever it finds itself on another host.
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "rounds.h"

enum { most_words = 1 << 16, words_per_page = 512, pages_per_round = 16 };

static uint64_t word_of(long round, int from, int to, size_t place) {
  return ((uint64_t)round << 40 ^ (uint64_t)from << 32 ^ (uint64_t)to << 24 ^ place) *
         0x9e3779b97f4a7c15;
}

static void trade(long round, int distance) {
  static uint64_t sent[most_words], received[most_words];
  const int rank = world_rank();
  const int to = (rank + distance) % world_size();
  const int from = (rank + world_size() - distance) % world_size();
  const int words = 1 << (round + distance) % 17;
  for (int i = 0; i < words; ++i) sent[i] = word_of(round, rank, to, i);
  MPI_Sendrecv(sent, words, MPI_UINT64_T, to, 0, received, words, MPI_UINT64_T, from, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < words; ++i) {
    CHECK_MSG(received[i] == word_of(round, from, rank, i), "round %ld: word %d of %d from %d",
              round, i, words, from);
  }
}

// A page's content follows from the number of its visits, so a stale copy of it shows.
static void visit_page(uint64_t* memory, size_t pages, size_t visit) {
  const size_t page = visit % pages;
  const long lap = (long)(visit / pages);
  for (size_t i = page * words_per_page; i < (page + 1) * words_per_page; ++i) {
    CHECK_MSG(lap == 0 || memory[i] == word_of(lap - 1, world_rank(), 0, i), "page %zu", page);
    memory[i] = word_of(lap, world_rank(), 0, i);
  }
}

static void check_clocks(void) {
  static double latest[2];
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  const double now[2] = {MPI_Wtime(), (double)time.tv_sec + 1e-9 * (double)time.tv_nsec};
  for (int i = 0; i < 2; ++i) {
    // The clocks of the test hosts are a day apart.
    CHECK_MSG(latest[i] == 0 || (now[i] >= latest[i] && now[i] < latest[i] + 3600),
              "clock %d went from %f to %f", i, latest[i], now[i]);
    latest[i] = now[i];
  }
}

static void report_host(void) {
  static char reported[MPI_MAX_PROCESSOR_NAME];
  char host[MPI_MAX_PROCESSOR_NAME] = "";
  int length = 0;
  MPI_Get_processor_name(host, &length);
  if (strcmp(host, reported) == 0) return;
  memcpy(reported, host, sizeof host);
  printf("rank %d on %s\n", world_rank(), host);
  fflush(stdout);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const size_t pages = (argc > 1 ? strtoul(argv[1], NULL, 10) : 1) * 256;
  uint64_t* memory = calloc(pages * words_per_page, sizeof *memory);
  CHECK(memory);
  size_t visits = 0;
  while (visits < pages) visit_page(memory, pages, visits++);

  long round = 0;
  for (report_host(); another_round(round); ++round) {
    for (int distance = 1; distance < world_size(); ++distance) trade(round, distance);
    for (int i = 0; i < pages_per_round; ++i) visit_page(memory, pages, visits++);
    check_clocks();
    report_host();
  }
  for (size_t i = 0; i < pages; ++i) visit_page(memory, pages, visits++);
  report_right(round);
  free(memory);
  MPI_Finalize();
  return 0;
}
