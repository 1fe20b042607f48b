// Seeded traffic between all ranks. Every rank draws the same messages, and starts its own sends
// and receives among them in a random order, with random tests in between.
// ranks: 2 5
// env: SHOAL_RECV_POOL_MAX=0
// env: SHOAL_RECV_POOL_MAX=100K
// env: SHOAL_RECV_POOL=1 SHOAL_RECV_POOL_GROWTH=0
// env: SHOAL_RECV_POOL=128 SHOAL_RECV_POOL_GROWTH=0
#include "payload.h"

enum { ROUNDS = 20, MESSAGES = 200 };

typedef struct {
  int source;
  int destination;
  int tag;
  int bytes;
} Message;

typedef struct {
  Message messages[MESSAGES];
  // The send of message i is at i, and its receive at MESSAGES + i.
  char* data[2 * MESSAGES];
  MPI_Request requests[2 * MESSAGES];
} Round;

static Message draw_message(Random* shared) {
  Message message;
  message.source = (int)random_below(shared, world_size());
  message.destination = (int)random_below(shared, world_size());
  message.tag = (int)random_below(shared, 3);
  message.bytes = (int)random_below(shared, 1 << random_below(shared, 20));
  return message;
}

static void start_send(Round* round, int i, Random* own) {
  const Message message = round->messages[i];
  if (message.source != world_rank()) return;
  round->data[i] = new_filled(message.bytes, i);
  (random_below(own, 4) ? MPI_Isend : MPI_Issend)(round->data[i], message.bytes, MPI_BYTE,
                                                  message.destination, message.tag, MPI_COMM_WORLD,
                                                  &round->requests[i]);
}

// Receives from one source start in the order of its sends, so each gets its own with any tag.
static void start_receive(Round* round, int i, Random* own) {
  const Message message = round->messages[i];
  if (message.destination != world_rank()) return;
  char* data = round->data[MESSAGES + i] = new_blank(message.bytes);
  MPI_Request* request = &round->requests[MESSAGES + i];
  const int tag = random_below(own, 2) ? message.tag : MPI_ANY_TAG;
  int found = 0;
  MPI_Message matched;
  if (random_below(own, 3) == 0) {
    MPI_Improbe(message.source, tag, MPI_COMM_WORLD, &found, &matched, MPI_STATUS_IGNORE);
  }
  if (found) {
    MPI_Imrecv(data, message.bytes, MPI_BYTE, &matched, request);
  } else {
    MPI_Irecv(data, message.bytes, MPI_BYTE, message.source, tag, MPI_COMM_WORLD, request);
  }
}

static void finish(Round* round, int index, MPI_Status status) {
  const Message message = round->messages[index % MESSAGES];
  if (index >= MESSAGES) {
    CHECK_STATUS(status, message.source, message.tag, message.bytes);
    CHECK_PAYLOAD(round->data[index], message.bytes, index - MESSAGES);
  }
  memset(round->data[index], 0, message.bytes);
  free(round->data[index]);
}

// False once no request is left.
static int finish_some(Round* round, int may_block, Random* own) {
  static int indices[2 * MESSAGES];
  static MPI_Status statuses[2 * MESSAGES];
  int count = 1;
  switch (random_below(own, may_block ? 4 : 2)) {
    case 0: MPI_Testsome(2 * MESSAGES, round->requests, &count, indices, statuses); break;
    case 1: MPI_Testany(2 * MESSAGES, round->requests, indices, &count, statuses); break;
    case 2: MPI_Waitsome(2 * MESSAGES, round->requests, &count, indices, statuses); break;
    default: MPI_Waitany(2 * MESSAGES, round->requests, indices, statuses); break;
  }
  if (count == MPI_UNDEFINED || (count > 0 && indices[0] == MPI_UNDEFINED)) return 0;
  for (int i = 0; i < count; ++i) finish(round, indices[i], statuses[i]);
  return 1;
}

int main(int argc, char** argv) {
  static Round round;
  MPI_Init(&argc, &argv);
  Random shared = random_stream(1000);
  Random own = random_stream(world_rank());
  for (int number = 0; number < ROUNDS; ++number) {
    for (int i = 0; i < MESSAGES; ++i) round.messages[i] = draw_message(&shared);
    for (int i = 0; i < 2 * MESSAGES; ++i) round.requests[i] = MPI_REQUEST_NULL;
    const uint64_t eagerness = 1 + random_below(&own, 9);
    for (int sent = 0, received = 0; sent < MESSAGES || received < MESSAGES;) {
      if (received == MESSAGES || (sent < MESSAGES && random_below(&own, 10) < eagerness)) {
        start_send(&round, sent++, &own);
      } else {
        start_receive(&round, received++, &own);
      }
      if (random_below(&own, 20) == 0) finish_some(&round, 0, &own);
    }
    while (finish_some(&round, 1, &own)) continue;
  }
  MPI_Finalize();
}
