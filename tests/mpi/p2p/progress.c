// Messages move while a rank is outside MPI. That rank watches its receive buffer, and calls MPI
// again only when the peer has got through, so a lack of progress is a missed deadline.
// ranks: 2
// env: SHOAL_RECV_POOL_MAX=0
// deadline: 30
#include "payload.h"

enum { MESSAGES = 3, GO = 100, THROUGH };

// The sanitizer would call the library's write a race, and by the standard it is one.
__attribute__((no_sanitize("thread"))) static void stay_outside_until(const volatile int* flag,
                                                                      int computing) {
  while (!*flag) {
    if (!computing) sleep_ms(1);
  }
}

static void one_case(int bytes, int outsider_sends, int computing) {
  const int outside = world_rank() == 0;
  const int sending = outside == outsider_sends;
  const int peer = next_rank();
  char* data[MESSAGES];
  for (int i = 0; i < MESSAGES; ++i) data[i] = sending ? new_filled(bytes, i) : new_blank(bytes);
  MPI_Request requests[MESSAGES + 1];
  int through = 0;
  if (outside) {
    MPI_Irecv(&through, 1, MPI_INT, peer, THROUGH, MPI_COMM_WORLD, &requests[MESSAGES]);
    MPI_Send(NULL, 0, MPI_BYTE, peer, GO, MPI_COMM_WORLD);
    for (int i = 0; i < MESSAGES; ++i) {
      if (sending) {
        MPI_Isend(data[i], bytes, MPI_BYTE, peer, i, MPI_COMM_WORLD, &requests[i]);
      } else {
        MPI_Irecv(data[i], bytes, MPI_BYTE, peer, i, MPI_COMM_WORLD, &requests[i]);
      }
    }
    stay_outside_until(&through, computing);
    MPI_Waitall(MESSAGES + 1, requests, MPI_STATUSES_IGNORE);
  } else {
    MPI_Recv(NULL, 0, MPI_BYTE, peer, GO, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < MESSAGES; ++i) {
      if (sending) {
        MPI_Ssend(data[i], bytes, MPI_BYTE, peer, i, MPI_COMM_WORLD);
      } else {
        MPI_Recv(data[i], bytes, MPI_BYTE, peer, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
    }
    MPI_Send(&(int){1}, 1, MPI_INT, peer, THROUGH, MPI_COMM_WORLD);
  }
  for (int i = 0; i < MESSAGES; ++i) {
    CHECK_PAYLOAD(data[i], bytes, i);
    free(data[i]);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int variant = 0; variant < 4; ++variant) {
    one_case(8, variant % 2, variant / 2);
    one_case(3 * MIB, variant % 2, variant / 2);
  }
  MPI_Finalize();
}
