// Windows in shared memory: their layout, loads and stores, and their locks.
// ranks: 1 4
#include "check.h"

static void use_window(MPI_Comm host, int apart) {
  int rank = 0, size = 0;
  MPI_Comm_rank(host, &rank);
  MPI_Comm_size(host, &size);
  MPI_Info hints;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "alloc_shared_noncontig", apart ? "true" : "false");
  int* own = NULL;
  MPI_Win win;
  MPI_Win_allocate_shared((rank + 1) * (MPI_Aint)sizeof(int), sizeof(int), hints, host, &own, &win);
  MPI_Info_free(&hints);
  for (int i = 0; i <= rank; ++i) own[i] = rank;
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);

  int* first = NULL;
  MPI_Aint bytes = 0;
  int unit = 0;
  MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first);
  for (int other = 0; other < size; ++other) {
    int* theirs = NULL;
    MPI_Win_shared_query(win, other, &bytes, &unit, &theirs);
    CHECK_EQ(bytes, (other + 1) * sizeof(int));
    CHECK_EQ(unit, sizeof(int));
    CHECK_EQ(theirs[other], other);
    CHECK_EQ(theirs - first, apart ? other * 1024 : other * (other + 1) / 2);
  }
  MPI_Barrier(host);

  for (int round = 0; round < 200; ++round) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    ++*first;
    MPI_Win_unlock(0, win);
  }
  MPI_Barrier(host);
  CHECK_EQ(*first, 200 * size);
  MPI_Win_free(&win);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  use_window(host, 0);
  use_window(host, 1);
  MPI_Comm_free(&host);
  MPI_Finalize();
}
