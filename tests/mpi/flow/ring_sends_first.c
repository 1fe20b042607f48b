// Every rank of a ring makes more blocking sends than its neighbour has lent it room for, and only
// then receives. The standard does not promise that this ends, but users expect it.
// ranks: 3 4
// env: SHOAL_RECV_POOL=128 SHOAL_RECV_POOL_GROWTH=0
#include "flood.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  send_flood(FLOOD_MESSAGES, next_rank());
  receive_flood(FLOOD_MESSAGES, previous_rank());
  MPI_Finalize();
}
