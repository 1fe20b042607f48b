// The locks that MPI_Win_lock_all puts off do not queue behind one who waits for an exclusive lock.
// Also epochs on MPI_PROC_NULL, and empty regions of a dynamic window.
// ranks: 3 4
#include "windows.h"

// Rank 2 waits for rank 0's lock, which rank 0 keeps until rank 1 has put and said so.
static void lock_all_passes_the_queue(Window* window, long value) {
  const int rank = world_rank();
  if (rank < 2) MPI_Win_lock_all(0, window->win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    // Time for rank 2 to get into the queue. The test is right without it, but shows less.
    for (const double start = MPI_Wtime(); MPI_Wtime() - start < 0.02;) MPI_Win_sync(window->win);
    MPI_Put(&value, 1, MPI_LONG, 0, place_of(window, 0, 0), 1, MPI_LONG, window->win);
    MPI_Win_flush(0, window->win);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  } else {
    long seen = 0;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
    MPI_Get(&seen, 1, MPI_LONG, 0, place_of(window, 0, 0), 1, MPI_LONG, window->win);
    MPI_Win_unlock(0, window->win);
    CHECK_EQ(seen, value);
  }
  if (rank < 2) MPI_Win_unlock_all(window->win);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void an_epoch_on_nobody_can_be_flushed(MPI_Win win) {
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, MPI_PROC_NULL, 0, win));
  CHECK_OK(MPI_Win_flush_all(win));
  CHECK_OK(MPI_Win_unlock(MPI_PROC_NULL, win));
  CHECK_CLASS(MPI_Win_flush_all(win), MPI_ERR_RMA_SYNC);
}

static void empty_regions_hide_nothing(void) {
  Window window = open_window(DYNAMIC, 4);
  MPI_Win_attach(window.win, window.cells, 0);
  MPI_Win_attach(window.win, window.cells + 1, 0);
  MPI_Win_detach(window.win, window.cells);
  const int next = (world_rank() + 1) % world_size();
  const long value = 7;
  MPI_Win_fence(0, window.win);
  MPI_Put(&value, 1, MPI_LONG, next, place_of(&window, next, 2), 1, MPI_LONG, window.win);
  MPI_Win_fence(0, window.win);
  CHECK_EQ(window.cells[2], value);
  MPI_Win_detach(window.win, window.cells + 1);
  MPI_Win_detach(window.win, window.cells);
  close_window(&window);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int flavor = 0; flavor < FLAVORS; ++flavor) {
    Window window = open_window(flavor, 1);
    for (long round = 1; round <= 3; ++round) lock_all_passes_the_queue(&window, round);
    an_epoch_on_nobody_can_be_flushed(window.win);
    close_window(&window);
  }
  empty_regions_hide_nothing();
  MPI_Finalize();
}
