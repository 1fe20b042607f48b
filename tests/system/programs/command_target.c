// A job to look at. Rank 0 holds three unmatched messages of 100 bytes from each other rank, prints
// "ready", and waits for the end of its input; the others wait in MPI_Recv. Each rank prints the
// data of a notice with the tag 7, in hexadecimal.
#include <shoal.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

static void print_notice(const void* data, int bytes, void* context) {
  (void)context;
  char line[1024] = "notice ";
  int length = 7;
  for (int i = 0; i < bytes && length < 1000; ++i) {
    length += sprintf(line + length, "%02x", ((const unsigned char*)data)[i]);
  }
  line[length++] = '\n';
  CHECK(write(STDOUT_FILENO, line, length) == length);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Shoal_On_notice(7, print_notice, NULL);
  char payload[100] = {0};
  if (world_rank() != 0) {
    for (int i = 0; i < 3; ++i) MPI_Send(payload, sizeof payload, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 2, MPI_COMM_WORLD);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
  }
  for (int from = 1; from < world_size(); ++from) {
    MPI_Recv(NULL, 0, MPI_BYTE, from, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  puts("ready");
  fflush(stdout);
  while (getchar() != EOF) continue;
  for (int other = 1; other < world_size(); ++other) {
    for (int i = 0; i < 3; ++i) {
      MPI_Recv(payload, sizeof payload, MPI_BYTE, other, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Send(NULL, 0, MPI_BYTE, other, 3, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
