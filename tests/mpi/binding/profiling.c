// A tool's MPI_ functions replace the library's, and see the program's calls but none of Shoal's.
// ranks: 2
#include "check.h"

static int sends, barriers, level_seen;

int MPI_Send(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  ++sends;
  return PMPI_Send(buf, count, datatype, dest, tag + 1, comm);
}

int MPI_Barrier(MPI_Comm comm) {
  ++barriers;
  return PMPI_Barrier(comm);
}

int MPI_Pcontrol(const int level, ...) {
  level_seen = level;
  return PMPI_Pcontrol(level);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int value = 7;
  if (world_rank() == 0) {
    MPI_Send(&value, 1, MPI_INT, 1, 10, MPI_COMM_WORLD);
    MPI_Send_c(&value, 1, MPI_INT, 1, 20, MPI_COMM_WORLD);
  } else {
    MPI_Status status;
    MPI_Recv(&value, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    CHECK_EQ(status.MPI_TAG, 11);
    MPI_Recv(&value, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    CHECK_EQ(status.MPI_TAG, 20);
  }
  const int own_sends = world_rank() == 0;
  MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_OK(MPI_Pcontrol(2, "anything"));
  MPI_Finalize();
  CHECK(sends == own_sends && barriers == 1 && level_seen == 2);
  return 0;
}
