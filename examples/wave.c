// A solver that can be resized while it runs. It follows a vibrating square membrane, whose rows of
// grid points are shared out among the ranks, and shares them out anew on each resize.
//
//   mpiexec -n 2 wave [STEPS] &       with no STEPS, it runs until `shoal notify wave 1`
//   shoal resize wave 7
//
// The membrane starts as a sum of two of the grid's own modes, so the exact answer of the scheme is
// known at every step. The checksum covers every bit, and does not depend on the number of ranks.
#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <shoal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { points = 120, width = points + 2, most_ranks = points, steps_per_poll = 50, stop_tag = 1 };
static const double courant_squared = 0.25;
static const double error_allowed = 1e-6;

// This rank's rows at two times. Each field also has a halo row above and below.
typedef struct {
  MPI_Comm work;
  long step;
  int first_row, rows;
  double* before;
  double* now;
} Membrane;

static void require(int code) {
  if (code == MPI_SUCCESS) return;
  char cause[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, cause, &length);
  fprintf(stderr, "wave: %s\n", cause);
  MPI_Abort(MPI_COMM_WORLD, 2);
}

static int rank_in(MPI_Comm comm) {
  int rank = -1;
  if (comm != MPI_COMM_NULL) MPI_Comm_rank(comm, &rank);
  return rank;
}

static int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

static double mode(int across, int down, long step, int row, int column) {
  const double angle = M_PI / (points + 1);
  const double stiffness = pow(sin(across * angle / 2), 2) + pow(sin(down * angle / 2), 2);
  const double turn = 2 * asin(sqrt(courant_squared * stiffness));
  return cos(turn * (double)step) * sin(across * angle * column) * sin(down * angle * row);
}

static double exact(long step, int row, int column) {
  return mode(1, 2, step, row, column) + mode(7, 3, step, row, column) / 2;
}

// A rank that has left the work has no rows.
static Membrane take_share(MPI_Comm work, long step) {
  Membrane share = {.work = work, .step = step};
  if (work != MPI_COMM_NULL) {
    share.first_row = points * rank_in(work) / size_of(work);
    share.rows = points * (rank_in(work) + 1) / size_of(work) - share.first_row;
  }
  share.before = calloc((size_t)(share.rows + 2) * width, sizeof(double));
  share.now = calloc((size_t)(share.rows + 2) * width, sizeof(double));
  if (!share.before || !share.now) require(MPI_ERR_NO_MEM);
  return share;
}

static void pluck(Membrane* share) {
  for (int row = 1; row <= share->rows; ++row) {
    for (int column = 1; column <= points; ++column) {
      share->before[row * width + column] = exact(-1, share->first_row + row, column);
      share->now[row * width + column] = exact(0, share->first_row + row, column);
    }
  }
}

static void take_step(Membrane* share) {
  const int rank = rank_in(share->work);
  const int above = rank == 0 ? MPI_PROC_NULL : rank - 1;
  const int below = rank == size_of(share->work) - 1 ? MPI_PROC_NULL : rank + 1;
  double* now = share->now;
  double* last_row = now + share->rows * width;
  MPI_Sendrecv(now + width, width, MPI_DOUBLE, above, 0, last_row + width, width, MPI_DOUBLE, below,
               0, share->work, MPI_STATUS_IGNORE);
  MPI_Sendrecv(last_row, width, MPI_DOUBLE, below, 0, now, width, MPI_DOUBLE, above, 0, share->work,
               MPI_STATUS_IGNORE);
  for (int row = 1; row <= share->rows; ++row) {
    for (int i = row * width + 1; i <= row * width + points; ++i) {
      const double pull = now[i - 1] + now[i + 1] + now[i - width] + now[i + width] - 4 * now[i];
      share->before[i] = 2 * now[i] - share->before[i] + courant_squared * pull;
    }
  }
  share->now = share->before;
  share->before = now;
  ++share->step;
}

// The rows of `share` that lie in the range that another rank names, as MPI_Alltoallv takes them.
static void overlap(const Membrane* share, const int range[2], int* count, int* offset) {
  const int first = range[0] > share->first_row ? range[0] : share->first_row;
  const int own_end = share->first_row + share->rows;
  const int end = range[0] + range[1] < own_end ? range[0] + range[1] : own_end;
  *count = end > first ? (end - first) * width : 0;
  *offset = end > first ? (first - share->first_row + 1) * width : 0;
}

// Old and joining ranks alike. A joining one comes with no rows, and a leaving one goes with none.
static void resize(Membrane* old) {
  MPI_Comm work = old->work;
  MPI_Comm both = MPI_COMM_NULL;
  require(Shoal_Resize(&work, &both));
  MPI_Bcast(&old->step, 1, MPI_LONG, 0, both);
  Membrane share = take_share(work, old->step);

  const int own[2][2] = {{old->first_row, old->rows}, {share.first_row, share.rows}};
  int ranges[2 * most_ranks][2][2];
  MPI_Allgather(own, 4, MPI_INT, ranges, 4, MPI_INT, both);
  int sent[2][2 * most_ranks];
  int received[2][2 * most_ranks];
  for (int other = 0; other < size_of(both); ++other) {
    overlap(old, ranges[other][1], &sent[0][other], &sent[1][other]);
    overlap(&share, ranges[other][0], &received[0][other], &received[1][other]);
  }
  MPI_Alltoallv(old->before, sent[0], sent[1], MPI_DOUBLE, share.before, received[0], received[1],
                MPI_DOUBLE, both);
  MPI_Alltoallv(old->now, sent[0], sent[1], MPI_DOUBLE, share.now, received[0], received[1],
                MPI_DOUBLE, both);
  MPI_Comm_free(&both);
  free(old->before);
  free(old->now);
  *old = share;
}

static void report_size(const Membrane* share) {
  if (rank_in(share->work) != 0) return;
  printf("%d ranks from step %ld\n", size_of(share->work), share->step);
  fflush(stdout);
}

// Returns whether the answer is right.
static int check_and_report(const Membrane* share) {
  double error = 0;
  uint64_t checksum = 0;
  for (int row = 1; row <= share->rows; ++row) {
    for (int column = 1; column <= points; ++column) {
      const double value = share->now[row * width + column];
      const double miss = fabs(value - exact(share->step, share->first_row + row, column));
      error = isnan(miss) ? INFINITY : fmax(error, miss);
      uint64_t bits = 0;
      memcpy(&bits, &value, sizeof bits);
      checksum += bits * (((share->first_row + row) * width + column) * 0x9e3779b97f4a7c15 | 1);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, share->work);
  MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, share->work);
  if (rank_in(share->work) == 0) {
    printf("steps     %ld\nerror     %.1e\nchecksum  %016" PRIx64 "\nThe answer is %s.\n",
           share->step, error, checksum, error <= error_allowed ? "right" : "WRONG");
  }
  return error <= error_allowed;
}

static void note_stop(const void* data, int bytes, void* stop) {
  (void)data;
  (void)bytes;
  atomic_store((atomic_int*)stop, 1);
}

int main(int argc, char** argv) {
  static atomic_int told_to_stop;
  Shoal_On_notice(stop_tag, note_stop, &told_to_stop);
  MPI_Init(&argc, &argv);
  const long last_step = argc > 1 ? strtol(argv[1], NULL, 10) : -1;

  MPI_Comm work = MPI_COMM_NULL;
  require(size_of(MPI_COMM_WORLD) <= most_ranks ? MPI_SUCCESS : MPI_ERR_SIZE);
  require(Shoal_Resize_init(1, most_ranks, &work));
  Membrane share = take_share(work, 0);
  if (work == MPI_COMM_NULL) {
    resize(&share);
  } else {
    pluck(&share);
    report_size(&share);
  }

  for (int stop = 0; share.work != MPI_COMM_NULL && share.step != last_step && !stop;) {
    take_step(&share);
    if (share.step % steps_per_poll != 0) continue;
    stop = atomic_load(&told_to_stop);
    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, share.work);
    int wanted = 0;
    if (!stop) require(Shoal_Resize_poll(share.work, &wanted));
    if (!wanted) continue;
    resize(&share);
    report_size(&share);
  }

  const int right = share.work == MPI_COMM_NULL || check_and_report(&share);
  free(share.before);
  free(share.now);
  MPI_Finalize();
  return right ? 0 : 1;
}
