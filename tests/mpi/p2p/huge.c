// One message of 2^31 + 1 bytes arrives whole, with the right count.
// ranks: 2
// deadline: 240
// abi: standard
// heavy
#include "payload.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const MPI_Count bytes = ((MPI_Count)1 << 31) + 1;
  char* data = malloc(bytes + GUARD_BYTES);
  CHECK(data != NULL);
  memset(data + bytes - 1, BLANK, 1 + GUARD_BYTES);
  if (world_rank() == 0) {
    fill(data, bytes, 1);
    MPI_Send_c(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Status statuses[2];
    MPI_Probe(0, 0, MPI_COMM_WORLD, &statuses[0]);
    MPI_Recv_c(data, bytes + GUARD_BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &statuses[1]);
    for (int i = 0; i < 2; ++i) {
      MPI_Count count = 0;
      MPI_Get_count_c(&statuses[i], MPI_BYTE, &count);
      CHECK_EQ(count, bytes);
      MPI_Get_elements_c(&statuses[i], MPI_BYTE, &count);
      CHECK_EQ(count, bytes);
      CHECK_EQ(count_of(&statuses[i], MPI_BYTE), MPI_UNDEFINED);
    }
    CHECK_PAYLOAD(data, bytes, 1);
  }
  free(data);
  MPI_Finalize();
}
