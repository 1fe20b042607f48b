// host_mates: holds an MPI_COMM_TYPE_SHARED communicator, and works in rounds (rounds.h) on it.
#include "rounds.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm mates = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &mates);
  int size = 0;
  MPI_Comm_size(mates, &size);
  long round = 0;
  for (; another_round(round); ++round) {
    long sum = round;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, mates);
    CHECK_EQ(sum, round * size);
  }
  MPI_Comm_free(&mates);
  report_right(round);
  MPI_Finalize();
  return 0;
}
