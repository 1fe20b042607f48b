// A 3 x 1 x 2 grid that is periodic along its first dimension, with a rank left over.
// ranks: 7
#include "check.h"

static const int dims[] = {3, 1, 2};
static const int periods[] = {5, 0, 0};

static int kind_of(MPI_Comm comm) {
  int kind = 0;
  MPI_Topo_test(comm, &kind);
  return kind;
}

static void check_shift(MPI_Comm grid, int direction, int steps, int source, int destination) {
  int from = 0;
  int to = 0;
  MPI_Cart_shift(grid, direction, steps, &from, &to);
  CHECK_EQ(from, source);
  CHECK_EQ(to, destination);
}

static void queries(MPI_Comm grid) {
  const int rank = world_rank();
  int value = 0;
  CHECK_EQ(kind_of(grid), MPI_CART);
  MPI_Cartdim_get(grid, &value);
  CHECK_EQ(value, 3);
  int got_dims[3];
  int got_periods[3];
  int at[3];
  MPI_Cart_get(grid, 3, got_dims, got_periods, at);
  for (int i = 0; i < 3; ++i) {
    CHECK_EQ(got_dims[i], dims[i]);
    CHECK_EQ(got_periods[i], i == 0);
  }
  CHECK(at[0] == rank / 2 && at[1] == 0 && at[2] == rank % 2);
  MPI_Cart_coords(grid, 3, 3, at);
  CHECK(at[0] == 1 && at[1] == 0 && at[2] == 1);
  MPI_Cart_rank(grid, (int[]){-4, 0, 1}, &value);
  CHECK_EQ(value, 5);

  check_shift(grid, 0, 1, (rank + 4) % 6, (rank + 2) % 6);
  check_shift(grid, 0, -7, (rank + 2) % 6, (rank + 4) % 6);
  check_shift(grid, 1, 1, MPI_PROC_NULL, MPI_PROC_NULL);
  check_shift(grid, 1, 0, rank, rank);
  check_shift(grid, 2, 1, rank % 2 ? rank - 1 : MPI_PROC_NULL, rank % 2 ? MPI_PROC_NULL : rank + 1);
}

// The subgrid's members are `size` world ranks, `stride` apart from `first` on.
static void check_subgrid(MPI_Comm grid, const int* remain, int first, int stride, int size) {
  MPI_Comm sub;
  MPI_Cart_sub(grid, remain, &sub);
  int value = 0;
  MPI_Comm_size(sub, &value);
  CHECK_EQ(value, size);
  int members[6];
  value = world_rank();
  MPI_Allgather(&value, 1, MPI_INT, members, 1, MPI_INT, sub);
  for (int i = 0; i < size; ++i) CHECK_EQ(members[i], first + i * stride);

  int sub_dims[3];
  int sub_periods[3];
  int at[3];
  int kept = 0;
  MPI_Cart_get(sub, 3, sub_dims, sub_periods, at);
  for (int i = 0; i < 3; ++i) {
    if (!remain[i]) continue;
    CHECK_EQ(sub_dims[kept], dims[i]);
    CHECK_EQ(sub_periods[kept++], i == 0);
  }
  MPI_Cartdim_get(sub, &value);
  CHECK_EQ(value, kept);
  MPI_Comm_free(&sub);
}

static void keeps_no_dimension(MPI_Comm grid) {
  const int remain[] = {0, 0, 0};
#ifdef MPICH
  // Programs for this ABI expect one communicator in all, and not one for each rank.
  if (world_rank() != 0) {
    MPI_Comm sub;
    MPI_Cart_sub(grid, remain, &sub);
    CHECK(sub == MPI_COMM_NULL);
    return;
  }
#endif
  check_subgrid(grid, remain, world_rank(), 1, 1);
}

static void refuses_mistakes(MPI_Comm grid) {
  MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
  int value = 0;
  int at[3];
  MPI_Comm comm = grid;
  CHECK_CLASS(MPI_Cart_rank(grid, (int[]){0, 0, 2}, &value), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Cart_coords(grid, 6, 3, at), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Cart_coords(grid, 0, 2, at), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Cart_shift(grid, 3, 1, &value, &value), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Graphdims_get(grid, &value, &value), MPI_ERR_TOPOLOGY);
  CHECK_CLASS(MPI_Cart_create(grid, 2, (int[]){65536, 65536}, periods, 0, &comm), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Cart_create(grid, 2, (int[]){-2, -3}, periods, 0, &comm), MPI_ERR_DIMS);
  CHECK(comm == MPI_COMM_NULL);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = world_rank();
  int chosen[] = {0, 1, 0};
  MPI_Dims_create(6, 3, chosen);
  for (int i = 0; i < 3; ++i) CHECK_EQ(chosen[i], dims[i]);
  int mapped = 0;
  MPI_Cart_map(MPI_COMM_WORLD, 3, dims, periods, &mapped);
  CHECK_EQ(mapped, rank < 6 ? rank : MPI_UNDEFINED);

  MPI_Comm grid;
  MPI_Cart_create(MPI_COMM_WORLD, 3, dims, periods, 0, &grid);
  CHECK_EQ(grid == MPI_COMM_NULL, rank == 6);
  if (grid != MPI_COMM_NULL) {
    MPI_Comm other;
    MPI_Comm_split(grid, 0, 0, &other);
    CHECK_EQ(kind_of(other), MPI_UNDEFINED);
    MPI_Comm_free(&other);
    MPI_Comm_dup(grid, &other);
    MPI_Comm_free(&grid);
    queries(other);
    check_subgrid(other, (int[]){1, 1, 0}, rank % 2, 2, 3);
    check_subgrid(other, (int[]){0, 0, 1}, rank - rank % 2, 1, 2);
    check_subgrid(other, (int[]){1, 0, 1}, 0, 1, 6);
    check_subgrid(other, (int[]){0, 1, 0}, rank, 1, 1);
    keeps_no_dimension(other);
    refuses_mistakes(other);
    MPI_Comm_free(&other);
  }
  MPI_Finalize();
}
