// Floods that the standard allows, and that therefore end however little the receiver may hold.
// ranks: 3
// env: SHOAL_RECV_POOL_MAX=0
// env: SHOAL_RECV_POOL_MAX=64K
// env: SHOAL_RECV_POOL=1 SHOAL_RECV_POOL_GROWTH=0
// env: SHOAL_RECV_POOL=128 SHOAL_RECV_POOL_GROWTH=0
#include "flood.h"

static char flood[FLOOD_MESSAGES][MESSAGE_BYTES];
static MPI_Request requests[FLOOD_MESSAGES];
static int messages = FLOOD_MESSAGES;

static void start_flood(int destination) {
  for (int i = 0; i < messages; ++i) {
    MPI_Isend(flood[i], MESSAGE_BYTES, MPI_BYTE, destination, FLOOD_TAG, MPI_COMM_WORLD,
              &requests[i]);
  }
}

static void marker_behind_a_flood(int source) {
  if (world_rank() == 1) {
    start_flood(0);
    MPI_Send(NULL, 0, MPI_BYTE, 0, MARKER_TAG, MPI_COMM_WORLD);
    MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
  } else if (world_rank() == 0) {
    poll_for_marker(source);
    receive_flood(messages, 1);
  }
}

// Rank 1 has used up the budget and is blocked. Rank 2 must still be heard.
static void any_source_beside_a_flooder(void) {
  enum { EXCHANGES = 200 };
  if (world_rank() == 1) send_flood(messages, 0);
  if (world_rank() == 2) sleep_ms(50);
  for (int i = 0; i < EXCHANGES && world_rank() != 1; ++i) {
    int value = i;
    if (world_rank() == 2) {
      MPI_Send(&value, 1, MPI_INT, 0, MARKER_TAG, MPI_COMM_WORLD);
    } else {
      MPI_Status status;
      MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MARKER_TAG, MPI_COMM_WORLD, &status);
      CHECK(value == i && status.MPI_SOURCE == 2);
    }
  }
  if (world_rank() == 0) receive_flood(messages, 1);
}

static void freed_sends_before_a_barrier(void) {
  start_flood(next_rank());
  for (int i = 0; i < messages; ++i) MPI_Request_free(&requests[i]);
  MPI_Barrier(MPI_COMM_WORLD);
  receive_flood(messages, previous_rank());
}

enum { LONGS = 4 * MESSAGE_BYTES / sizeof(long) };

static void root_runs_ahead(void) {
  long values[LONGS];
  if (world_rank() != 0) sleep_ms(100);
  for (int i = 0; i < messages / 4; ++i) {
    if (world_rank() == 0) fill(values, sizeof values, i);
    MPI_Bcast(values, LONGS, MPI_LONG, 0, MPI_COMM_WORLD);
    CHECK(holds(values, sizeof values, i));
  }
}

static void leaves_run_ahead(void) {
  long values[LONGS];
  long sums[LONGS];
  if (world_rank() == 0) sleep_ms(100);
  for (long i = 0; i < messages / 4; ++i) {
    for (int k = 0; k < LONGS; ++k) values[k] = i + k;
    MPI_Reduce(values, sums, LONGS, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    for (int k = 0; k < LONGS && world_rank() == 0; k += 73) {
      CHECK_EQ(sums[k], (i + k) * world_size());
    }
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  // Under a small maximum each message costs a round trip, and far fewer reach every limit.
  if (getenv("SHOAL_RECV_POOL_MAX")) messages /= 5;
  for (int i = 0; i < messages; ++i) fill(flood[i], MESSAGE_BYTES, i);
  marker_behind_a_flood(1);
  marker_behind_a_flood(MPI_ANY_SOURCE);
  MPI_Barrier(MPI_COMM_WORLD);
  any_source_beside_a_flooder();
  freed_sends_before_a_barrier();
  root_runs_ahead();
  leaves_run_ahead();
  MPI_Finalize();
}
