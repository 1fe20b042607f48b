// A rank in the middle is killed. No survivor is left waiting in a collective, and each one whose
// result needs that rank gets an error, also if it would never have spoken to it.
#include <signal.h>
#include <stdio.h>

#include "../../mpi/coll/support.h"

#define CHECK_LOST(call) CHECK_CLASS(call, MPI_ERR_PROC_ABORTED)

// The others may or may not notice.
#define CHECK_LOST_IF(condition, call) ((condition) ? CHECK_LOST(call) : (void)(call))

static void test_collectives(Form form, int count, int victim, MPI_Comm comm) {
  const bool is_root = world_rank() == 0;
  int* out = calloc((size_t)count * world_size(), sizeof(int));
  int* in = calloc((size_t)count * world_size(), sizeof(int));
  CHECK_LOST(CALL(form, Barrier, Ibarrier, comm));
  CHECK_LOST(CALL(form, Bcast, Ibcast, in, count, MPI_INT, victim, comm));
  CHECK_LOST(CALL(form, Scatter, Iscatter, out, count, MPI_INT, in, count, MPI_INT, victim, comm));
  CHECK_LOST(CALL(form, Allgather, Iallgather, out, count, MPI_INT, in, count, MPI_INT, comm));
  CHECK_LOST(CALL(form, Alltoall, Ialltoall, out, count, MPI_INT, in, count, MPI_INT, comm));
  CHECK_LOST(CALL(form, Allreduce, Iallreduce, out, in, count, MPI_INT, MPI_SUM, comm));
  CHECK_LOST(CALL(form, Reduce_scatter_block, Ireduce_scatter_block, out, in, count, MPI_INT,
                  MPI_SUM, comm));
  CHECK_LOST_IF(is_root, CALL(form, Reduce, Ireduce, out, in, count, MPI_INT, MPI_SUM, 0, comm));
  CHECK_LOST_IF(is_root,
                CALL(form, Gather, Igather, out, count, MPI_INT, in, count, MPI_INT, 0, comm));
  CHECK_LOST_IF(world_rank() > victim,
                CALL(form, Exscan, Iexscan, out, in, count, MPI_INT, MPI_SUM, comm));
  free(out);
  free(in);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int victim = world_size() / 2;
  MPI_Comm survivors;
  CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, world_rank() == victim, 0, &survivors));
  // The victim dies only when all have left the split.
  CHECK_OK(
      MPI_Gather(&victim, 1, MPI_INT, (int[RANKS_MAX]){0}, 1, MPI_INT, victim, MPI_COMM_WORLD));
  if (world_rank() == victim) raise(SIGKILL);

  for (Form form = BLOCKING; form < FORMS; ++form) {
    test_collectives(form, 1, victim, MPI_COMM_WORLD);
    test_collectives(form, 10000, victim, MPI_COMM_WORLD);
  }
  int count = 1;
  CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, survivors));
  CHECK_EQ(count, world_size() - 1);
  MPI_Comm_free(&survivors);
  MPI_Finalize();
  puts("survived");
}
