// Writes files round by round, in the ways that programs do. Each holds the number of every round.
// It also keeps open the file that its argument names.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

#include "rounds.h"

static int open_or_fail(const char* path, int flags) {
  const int file = open(path, flags, 0644);
  CHECK(file >= 0);
  return file;
}

static void count_in_place(int file, int rank, long round) {
  long count = 0;
  const off_t place = rank * (off_t)sizeof count;
  CHECK(pread(file, &count, sizeof count, place) >= 0);
  CHECK_EQ(count, round);
  ++count;
  CHECK_EQ(pwrite(file, &count, sizeof count, place), sizeof count);
}

static void check_scratch(FILE* scratch, long rounds) {
  rewind(scratch);
  for (long round = 0, found = -1; round < rounds; ++round) {
    CHECK_EQ(fread(&found, sizeof found, 1, scratch), 1);
    CHECK_EQ(found, round);
  }
  CHECK_EQ(fgetc(scratch), EOF);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  char name[4096];
  snprintf(name, sizeof name, "own.%d", rank);
  FILE* own = fopen(name, "w");
  CHECK(own != NULL);
  CHECK_EQ(flock(fileno(own), LOCK_EX), 0);
  const int appended = open_or_fail("appended", O_WRONLY | O_CREAT | O_APPEND);
  const int striped = open_or_fail("striped", O_WRONLY | O_CREAT);
  const int counters = open_or_fail("counters", O_RDWR | O_CREAT);
  if (argc > 1) open_or_fail(argv[1], O_RDONLY);
  FILE* unlinked = tmpfile();
  snprintf(name, sizeof name, "%s/scratch-XXXXXX", getenv("TMPDIR"));
  FILE* temporary = fdopen(mkstemp(name), "w+");
  CHECK(unlinked != NULL && temporary != NULL);

  long round = 0;
  for (; another_round(round); ++round) {
    char line[32];
    const int bytes = snprintf(line, sizeof line, "%9ld %3d\n", round, rank);
    fputs(line, own);
    if (round % 3 == 0) fflush(own);  // so that a checkpoint finds lines in the buffer too
    CHECK_EQ(write(appended, line, bytes), bytes);
    CHECK_EQ(pwrite(striped, line, bytes, (round * world_size() + rank) * bytes), bytes);
    FILE* reopened = fopen("reopened", "a");
    CHECK(reopened != NULL && fputs(line, reopened) >= 0 && fclose(reopened) == 0);
    const int again = open_or_fail("opened-again", O_WRONLY | O_CREAT | O_APPEND);
    CHECK(write(again, line, bytes) == bytes && close(again) == 0);
    count_in_place(counters, rank, round);
    fwrite(&round, sizeof round, 1, unlinked);
    fwrite(&round, sizeof round, 1, temporary);
    fflush(unlinked);
    fflush(temporary);
  }
  check_scratch(unlinked, round);
  check_scratch(temporary, round);
  CHECK_EQ(unlink(name), 0);
  CHECK_EQ(fclose(own), 0);
  report_right(round);
  MPI_Finalize();
  return 0;
}
