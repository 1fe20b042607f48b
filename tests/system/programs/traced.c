// Two ranks trade messages whose trace is known. Tags 1 and 2 come before their receives, 3 and 4
// after; 5 is sent while recording is off; and rank 1 polls in vain, many times, before 6.
#include "check.h"

enum { small = 8, large = 1 << 20, polls = 20000 };
static char buffers[2][large];

static void send_tag(int tag, int bytes) {
  MPI_Send(buffers[0], bytes, MPI_BYTE, 1, tag, MPI_COMM_WORLD);
}

static void receive_tag(int tag) {
  MPI_Recv(buffers[0], large, MPI_BYTE, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int is_sender = world_rank() == 0;
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (is_sender) {
    send_tag(1, small);
    send_tag(2, large);
  } else {
    MPI_Probe(0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    receive_tag(1);
    receive_tag(2);
    for (int i = 0; i < 2; ++i) {
      MPI_Irecv(buffers[i], large, MPI_BYTE, 0, 3 + i, MPI_COMM_WORLD, &requests[i]);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (is_sender) {
    send_tag(3, small);
    send_tag(4, large);
  }
  MPI_Status statuses[2];
  MPI_Waitall(2, requests, statuses);

  MPI_Pcontrol(0);
  is_sender ? send_tag(5, small) : receive_tag(5);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Pcontrol(1);

  for (int i = 0, found = 0; i < polls && !is_sender; ++i) {
    MPI_Iprobe(0, 7, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  is_sender ? send_tag(6, small) : receive_tag(6);
  return MPI_Finalize();
}
