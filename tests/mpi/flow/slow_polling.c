// A rank that works for long between its polls still lets blocking sends past the starting budget.
// ranks: 2
// deadline: 120
// abi: standard
// heavy
#include "flood.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (world_rank() == 1) {
    send_flood(FLOOD_MESSAGES, 0);
    MPI_Send(NULL, 0, MPI_BYTE, 0, MARKER_TAG, MPI_COMM_WORLD);
  } else {
    for (int found = 0; !found; sleep_ms(220)) {
      MPI_Iprobe(1, MARKER_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    poll_for_marker(1);
    receive_flood(FLOOD_MESSAGES, 1);
  }
  MPI_Finalize();
}
