// Two ranks each send 200 MiB of small messages with MPI_Send before either receives one.
// ranks: 2
// deadline: 180
// abi: standard
// heavy
#include "flood.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  send_flood(200 * MIB / MESSAGE_BYTES, next_rank());
  receive_flood(200 * MIB / MESSAGE_BYTES, previous_rank());
  MPI_Finalize();
}
