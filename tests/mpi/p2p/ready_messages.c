// A blocking receive whose message is already on its way may take it straight from the ring. That
// must change nothing: not the order, not who gets a message, and not the errors.
// ranks: 2
// env: SHOAL_RECV_POOL_MAX=0
#include "payload.h"

// More than a ring's lap, and than the calls between two rounds of progress.
enum { ROUNDS = 300 };

static void send_keyed(int bytes, int key, int tag, MPI_Comm comm) {
  char* data = new_filled(bytes, key);
  MPI_Send(data, bytes, MPI_BYTE, next_rank(), tag, comm);
  free(data);
}

static void receive_keyed(int bytes, int key, int tag, int wanted_tag, MPI_Comm comm) {
  char* data = new_blank(bytes + 8);
  MPI_Status status;
  MPI_Recv(data, bytes + 8, MPI_BYTE, next_rank(), wanted_tag, comm, &status);
  CHECK_STATUS(status, next_rank(), tag, bytes);
  CHECK_PAYLOAD(data, bytes, key);
  free(data);
}

// Around the sizes at which a message leaves its slot, hands its cell over, is cut, and fills
// cells.
static void test_ping_pong(void) {
  const int edges[] = {1, 16, 32, 64, 2 * KIB, 8 * KIB, 64 * KIB, 256 * KIB};
  for (int round = 0; round < ROUNDS; ++round) {
    const int bytes = edges[round % LENGTH(edges)] + round % 3 - 1;
    if (world_rank() == 0) send_keyed(bytes, round, round, MPI_COMM_WORLD);
    receive_keyed(bytes, round, round, round % 5 ? round : MPI_ANY_TAG, MPI_COMM_WORLD);
    if (world_rank() == 1) send_keyed(bytes, round, round, MPI_COMM_WORLD);
  }
}

// Rank 0 sends three messages with the tags 1, 2 and 1, and the second on `other`.
static void test_three(MPI_Comm other, void (*receive)(MPI_Comm other)) {
  for (int round = 0; round < ROUNDS; ++round) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 1) {
      receive(other);
      continue;
    }
    long keys[3];
    MPI_Request requests[3];
    for (int i = 0; i < 3; ++i) {
      fill(&keys[i], 8, i);
      MPI_Isend(&keys[i], 8, MPI_BYTE, 1, 1 + i % 2, i == 1 ? other : MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  }
}

static void receive_behind_a_stored_one(MPI_Comm other) {
  receive_keyed(8, 1, 2, other == MPI_COMM_WORLD ? 2 : MPI_ANY_TAG, other);
  receive_keyed(8, 0, 1, 1, MPI_COMM_WORLD);
  receive_keyed(8, 2, 1, 1, MPI_COMM_WORLD);
}

static void receive_behind_a_posted_one(MPI_Comm other) {
  static int calls;
  long first = 0;
  MPI_Request request;
  MPI_Irecv(&first, 8, MPI_BYTE, ++calls % 2 ? 0 : MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &request);
  receive_keyed(8, 2, 1, 1, MPI_COMM_WORLD);
  receive_keyed(8, 1, 2, 2, other);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(holds(&first, 8, 0));
}

static void receive_into_too_little(MPI_Comm other) {
  char* data = new_blank(7);
  CHECK_CLASS(MPI_Recv(data, 7, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
              MPI_ERR_TRUNCATE);
  CHECK_PAYLOAD(data, 7, 0);
  free(data);
  receive_keyed(8, 1, 2, 2, other);
  receive_keyed(8, 2, 1, 1, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  test_ping_pong();
  test_three(MPI_COMM_WORLD, receive_behind_a_stored_one);
  test_three(copy, receive_behind_a_stored_one);
  test_three(copy, receive_behind_a_posted_one);
  test_three(MPI_COMM_WORLD, receive_into_too_little);
  MPI_Comm_free(&copy);
  MPI_Finalize();
}
