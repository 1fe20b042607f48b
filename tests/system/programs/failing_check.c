// A check fails on rank 2 while the others wait for it.
#include "check.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  CHECK_EQ(world_rank() / 2, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
