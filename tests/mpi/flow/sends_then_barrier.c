// Blocking sends past the starting budget, a barrier, and only then the receives.
// ranks: 3
#include "flood.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int messages = FLOOD_MESSAGES / (world_size() - 1);
  if (world_rank() != 0) send_flood(messages, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int source = world_size() - 1; world_rank() == 0 && source > 0; --source) {
    receive_flood(messages, source);
  }
  MPI_Finalize();
}
