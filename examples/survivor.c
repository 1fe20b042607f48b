// Outlives the loss of ranks, with the calls of User-Level Failure Mitigation.
//
//   mpiexec --on-failure continue -n 5 survivor [VICTIM...]
//
// The ranks share a ring of cells, each of which is mixed with its neighbours at every step. Now
// and then all keep a copy of the whole ring. After a loss the survivors spawn replacements, and
// all go on from that copy. The first VICTIM kills itself half way, and each further one during a
// repair. So does a `kill -9` of yours, at any time. The checksum is that of an undisturbed run.
#include <inttypes.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Some MPIs need it after mpi.h.
#include <mpi-ext.h>

enum { cells_per_rank = 64, ranks_most = 256, steps = 2000, steps_per_copy = 100 };

typedef struct {
  uint64_t ranks;
  uint64_t step;
  uint64_t cells[ranks_most * cells_per_rank];
} Ring;

static Ring kept;
static int doom = -1;  // this process is that victim, counted from 0
static int losses;

#define TRY(call) \
  if ((call) != MPI_SUCCESS) return 0

static int take_step(uint64_t own[cells_per_rank], MPI_Comm comm, int rank, int size) {
  uint64_t left = 0;
  TRY(MPI_Sendrecv(&own[cells_per_rank - 1], 1, MPI_UINT64_T, (rank + 1) % size, 0, &left, 1,
                   MPI_UINT64_T, (rank + size - 1) % size, 0, comm, MPI_STATUS_IGNORE));
  for (int i = cells_per_rank - 1; i >= 0; --i) {
    own[i] = (own[i] ^ own[i] >> 29) * 0x9e3779b97f4a7c15 + (i > 0 ? own[i - 1] : left) + 1;
  }
  return 1;
}

// From rank 0's copy to the end. Gives 0 if a call has failed.
static int work(MPI_Comm comm) {
  static Ring next;
  int rank = 0, size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  next = kept;
  TRY(MPI_Bcast(&next, sizeof next, MPI_BYTE, 0, comm));
  for (kept = next; kept.step < steps; kept = next) {
    uint64_t own[cells_per_rank];
    memcpy(own, &kept.cells[rank * cells_per_rank], sizeof own);
    do {
      if (doom == 0 && next.step == steps / 2 + 7) raise(SIGKILL);
      if (!take_step(own, comm, rank, size)) return 0;
    } while (++next.step % steps_per_copy != 0);
    TRY(MPI_Allgather(own, cells_per_rank, MPI_UINT64_T, next.cells, cells_per_rank, MPI_UINT64_T,
                      comm));
  }
  return 1;
}

static int all_succeeded(MPI_Comm comm, int success) {
  MPIX_Comm_agree(comm, &success);
  return success;
}

// Whoever still waits in it gets an error.
static void abandon(MPI_Comm* comm) {
  if (*comm == MPI_COMM_NULL) return;
  MPIX_Comm_revoke(*comm);
  MPI_Comm_free(comm);
}

// Gives a communicator of the survivors and their replacements, in that order.
static MPI_Comm repair(MPI_Comm broken, const char* program) {
  for (;;) {
    MPI_Comm survivors, newcomers = MPI_COMM_NULL, whole = MPI_COMM_NULL;
    int size_before = 0, size = 0;
    MPIX_Comm_shrink(broken, &survivors);
    MPI_Comm_size(broken, &size_before);
    MPI_Comm_size(survivors, &size);
    if (broken != MPI_COMM_WORLD) MPI_Comm_free(&broken);
    // One shrink may drop two victims, for a rank that dies right after it may be left out too.
    losses += size_before - size;
    if (doom > 0 && losses >= doom) raise(SIGKILL);

    const int missing = (int)kept.ranks - size;
    if (missing == 0) return survivors;
    const int spawned = MPI_Comm_spawn(program, MPI_ARGV_NULL, missing, MPI_INFO_NULL, 0, survivors,
                                       &newcomers, MPI_ERRCODES_IGNORE) == MPI_SUCCESS;
    const int merged =
        all_succeeded(survivors, spawned) &&
        all_succeeded(survivors, MPI_Intercomm_merge(newcomers, 0, &whole) == MPI_SUCCESS);
    if (merged) {
      MPI_Comm_free(&newcomers);
      MPI_Comm_free(&survivors);
      return whole;
    }
    abandon(&newcomers);
    abandon(&whole);
    broken = survivors;
  }
}

// A replacement is of use only once it has the ring. Until then it gives up at any error.
static MPI_Comm join(MPI_Comm parents) {
  MPI_Comm whole;
  MPI_Comm_set_errhandler(parents, MPI_ERRORS_RETURN);
  if (MPI_Intercomm_merge(parents, 1, &whole) != MPI_SUCCESS) MPI_Abort(MPI_COMM_SELF, 1);
  return whole;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm comm = MPI_COMM_WORLD, parents;
  int rank = 0, size = 0;
  MPI_Comm_get_parent(&parents);
  if (parents != MPI_COMM_NULL) {
    comm = join(parents);
  } else {
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (size > ranks_most) {
      fprintf(stderr, "survivor: at most %d ranks\n", ranks_most);
      MPI_Abort(comm, 2);
    }
    kept.ranks = size;
    for (int i = 1; i < argc; ++i) {
      if (strtol(argv[i], NULL, 10) == rank) doom = i - 1;
    }
  }

  for (;;) {
    const int done = work(comm);
    if (kept.ranks == 0) MPI_Abort(MPI_COMM_SELF, 1);
    if (!done) MPIX_Comm_revoke(comm);
    if (all_succeeded(comm, done)) break;
    comm = repair(comm, argv[0]);
  }

  uint64_t checksum = 0;
  for (size_t i = 0; i < kept.ranks * cells_per_rank; ++i) checksum = checksum * 31 + kept.cells[i];
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  if (rank == 0) printf("%d ranks end with checksum %016" PRIx64 "\n", size, checksum);
  MPI_Finalize();
  return 0;
}
