// A rank polls for a message that is sent only after blocking sends past the starting budget.
// ranks: 2
#include "flood.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (world_rank() == 1) {
    send_flood(FLOOD_MESSAGES, 0);
    MPI_Send(NULL, 0, MPI_BYTE, 0, MARKER_TAG, MPI_COMM_WORLD);
  } else {
    poll_for_marker(1);
    receive_flood(FLOOD_MESSAGES, 1);
  }
  MPI_Finalize();
}
