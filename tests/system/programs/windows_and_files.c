// windows_and_files [shared]: until told to stop (rounds.h), every rank counts up under a lock in
// the windows of all others, and writes to a file through its shared pointer. A lock is held and
// operations are unflushed between the rounds. `shared` adds a window in shared memory.
#include <stdlib.h>
#include <string.h>

#include "rounds.h"

static void raise_all(MPI_Win win) {
  for (int target = 0; target < world_size(); ++target) {
    long count = 0;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
    MPI_Get(&count, 1, MPI_LONG, target, 0, 1, MPI_LONG, win);
    MPI_Win_flush(target, win);
    ++count;
    MPI_Put(&count, 1, MPI_LONG, target, 0, 1, MPI_LONG, win);
    MPI_Win_unlock(target, win);
  }
}

static void check_file(MPI_File file, long rounds) {
  MPI_Offset bytes = 0;
  MPI_File_get_size(file, &bytes);
  CHECK_EQ(bytes, rounds * world_size() * sizeof(long));
  long* records = malloc(bytes);
  MPI_File_read_at_all(file, 0, records, (int)bytes, MPI_BYTE, MPI_STATUS_IGNORE);
  for (long i = 0; i < rounds * world_size(); ++i) CHECK_EQ(records[i], i / world_size());
  free(records);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  long *locked = NULL, *summed = NULL, created = 0;
  MPI_Win locks, sums, own, shared = MPI_WIN_NULL;
  if (argc > 1) MPI_Win_allocate_shared(8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &locked, &shared);
  MPI_Win_allocate(8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &locked, &locks);
  MPI_Win_allocate(8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &summed, &sums);
  MPI_Win_create(&created, 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &own);
  *locked = *summed = 0;
  MPI_File file;
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, "records", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                         &file));

  const long one = 1;
  long round = 0;
  for (MPI_Win_lock_all(0, sums); another_round(round); ++round) {
    raise_all(locks);
    raise_all(own);
    CHECK_OK(MPI_File_write_shared(file, &round, 1, MPI_LONG, MPI_STATUS_IGNORE));
    if (round % 2) MPI_Win_flush_all(sums);
    for (int target = 0; target < world_size(); ++target) {
      MPI_Accumulate(&one, 1, MPI_LONG, target, 0, 1, MPI_LONG, MPI_SUM, sums);
    }
  }
  MPI_Win_unlock_all(sums);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_EQ(*locked, round * world_size());
  CHECK_EQ(*summed, round * world_size());
  CHECK_EQ(created, round * world_size());
  check_file(file, round);
  MPI_File_close(&file);
  MPI_Win_free(&locks);
  MPI_Win_free(&sums);
  MPI_Win_free(&own);
  if (shared != MPI_WIN_NULL) MPI_Win_free(&shared);
  report_right(round);
  MPI_Finalize();
}
