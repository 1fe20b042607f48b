// The origin may have less data than the target has room for. A fetch still gives all the target.
// ranks: 2
#include "windows.h"

enum { CELLS = 12000, GIVEN = 5001 };

static void check_short_origin(int flavor, MPI_Op op, int stride) {
  static long operand[GIVEN], result[CELLS];
  Window window = open_window(flavor, (MPI_Aint)CELLS * stride);
  const int target = 1 - world_rank();
  const MPI_Aint at = place_of(&window, target, 0);
  MPI_Datatype there;
  MPI_Type_vector(CELLS, 1, stride, MPI_LONG, &there);
  MPI_Type_commit(&there);
  for (int i = 0; i < CELLS; ++i) window.cells[i * stride] = -i;
  for (int i = 0; i < GIVEN; ++i) operand[i] = 3L * i;

  MPI_Win_fence(0, window.win);
  MPI_Get_accumulate(operand, GIVEN, MPI_LONG, result, CELLS, MPI_LONG, target, at, 1, there, op,
                     window.win);
  MPI_Win_fence(0, window.win);
  for (int i = 0; i < CELLS; ++i) {
    CHECK_EQ(result[i], -i);
    CHECK_EQ(window.cells[i * stride], i >= GIVEN ? -i : op == MPI_SUM ? 2 * i : 3 * i);
  }

  MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
  CHECK_CLASS(MPI_Get_accumulate(operand, 2, MPI_LONG, result, 2, MPI_LONG, target, at, 1, MPI_LONG,
                                 op, window.win),
              MPI_ERR_TRUNCATE);
  MPI_Type_free(&there);
  close_window(&window);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int flavor = 0; flavor < FLAVORS; ++flavor) {
    for (int stride = 1; stride <= 2; ++stride) {
      check_short_origin(flavor, MPI_SUM, stride);
      check_short_origin(flavor, MPI_REPLACE, stride);
    }
  }
  MPI_Finalize();
}
