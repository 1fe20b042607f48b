// Until told to stop (rounds.h), every rank receives long messages into slots that it checks only
// many rounds later, so a move that misses a device's write shows. It also checks that MPI has left
// its signal handlers, its environment and the C library's code alone.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "rounds.h"

extern char** environ;

enum { slots = 16, words = 1 << 14, code_bytes = 16 };

static uint64_t digest_of_process(void) {
  uint64_t digest = 0;
  for (int number = 1; number < 32; ++number) {
    struct sigaction action;
    CHECK_EQ(sigaction(number, NULL, &action), 0);
    digest = digest * 31 + (uintptr_t)action.sa_handler;
  }
  const unsigned char* const functions[] = {(void*)mmap, (void*)munmap, (void*)madvise};
  for (int i = 0; i < 3 * code_bytes; ++i) digest = digest * 31 + functions[i % 3][i / 3];
  for (char** entry = environ; *entry; ++entry) {
    digest += strncmp(*entry, "FI_", 3) == 0 || strncmp(*entry, "IPATH_", 6) == 0;
  }
  return digest;
}

static void leave(int number) { _Exit(128 + number); }

static void check_slot(const uint64_t* slot, long round) {
  for (int i = 0; i < words; i += 64) CHECK_EQ(slot[i], round * words + i);
}

int main(int argc, char** argv) {
  // Shoal would take those of a crash, if they were left at their default.
  const int handled[] = {SIGINT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
  for (size_t i = 0; i < sizeof handled / sizeof *handled; ++i) signal(handled[i], leave);
  const uint64_t digest = digest_of_process();
  MPI_Init(&argc, &argv);
  CHECK_EQ(digest_of_process(), digest);
  uint64_t* const sent = calloc((size_t)(slots + 1) * words, sizeof *sent);
  CHECK(sent);
  const int right = (world_rank() + 1) % world_size();
  const int left = (world_rank() + world_size() - 1) % world_size();
  long round = 0;
  for (; another_round(round); ++round) {
    uint64_t* const slot = sent + (1 + round % slots) * words;
    if (round >= slots) check_slot(slot, round - slots);
    for (int i = 0; i < words; i += 64) sent[i] = round * words + i;
    MPI_Sendrecv(sent, words, MPI_UINT64_T, right, 0, slot, words, MPI_UINT64_T, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  for (long last = round < slots ? 0 : round - slots; last < round; ++last) {
    check_slot(sent + (1 + last % slots) * words, last);
  }
  report_right(round);
  free(sent);
  MPI_Finalize();
  CHECK_EQ(digest_of_process(), digest);
  return 0;
}
