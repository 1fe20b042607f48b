// Partitioned communication round a ring, with other partitions and datatypes on the two sides.
// ranks: 1 3
// env: SHOAL_RECV_POOL_MAX=0
#include "check.h"

enum { SENT = 6, RECEIVED = 4, CELLS = 6 * 4 * 5 * 101 };

static int out[CELLS], in[2 * CELLS];
static int next, previous;

// The receiver has groups of cells, spaced out, so a sender's partition ends inside one.
static void unlike_partitions(void) {
  MPI_Datatype spaced, group;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
  MPI_Type_contiguous(CELLS / RECEIVED / 101, spaced, &group);
  MPI_Type_commit(&group);
  MPI_Request requests[2];
  MPI_Psend_init(out, SENT, CELLS / SENT, MPI_INT, next, 7, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &requests[0]);
  MPI_Precv_init(in, RECEIVED, 101, group, previous, 7, MPI_COMM_WORLD, MPI_INFO_NULL,
                 &requests[1]);
  MPI_Type_free(&group);
  MPI_Type_free(&spaced);

  for (int round = 0; round < 20; ++round) {
    MPI_Startall(2, requests);
    for (int i = 0; i < CELLS; ++i) out[i] = i + 7 * round + world_rank();
    MPI_Pready_list(2, (int[]){5, 4}, requests[0]);
    // The last of four lies within the last two of six.
    int arrived = 0;
    while (!arrived) MPI_Parrived(requests[1], 3, &arrived);
    CHECK_EQ(in[2 * (CELLS - 1)], CELLS - 1 + 7 * round + previous);
    MPI_Parrived(requests[1], 2, &arrived);
    CHECK(!arrived);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
    CHECK(!arrived);
    CHECK_CLASS(MPI_Pready(5, requests[0]), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Pready(SENT, requests[0]), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Pready(0, requests[1]), MPI_ERR_REQUEST);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Pready(0, requests[0]);
    MPI_Pready_range(1, 3, requests[0]);
    MPI_Status statuses[2];
    CHECK_OK(MPI_Waitall(2, requests, statuses));
    int count = 0;
    MPI_Get_count(&statuses[1], MPI_INT, &count);
    CHECK(count == CELLS && statuses[1].MPI_SOURCE == previous && statuses[1].MPI_TAG == 7);
    for (int i = 0; i < CELLS; ++i) CHECK_EQ(in[2 * i], i + 7 * round + previous);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

// They pair in the order of their making, whatever the order of starting. An empty one waits too.
static void order_and_empty_ones(void) {
  MPI_Request sends[2], receives[2];
  int values[] = {world_rank(), -1}, done = 0;
  for (int count = 0; count < 2; ++count) {
    MPI_Psend_init(values, 1, count, MPI_INT, next, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &sends[count]);
    MPI_Precv_init(values + 1, 1, count, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &receives[count]);
  }
  MPI_Startall(2, receives);
  for (int count = 1; count >= 0; --count) {
    MPI_Test(&receives[count], &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Start(&sends[count]);
    MPI_Pready(0, sends[count]);
    CHECK_OK(MPI_Wait(&receives[count], MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Wait(&sends[count], MPI_STATUS_IGNORE));
    CHECK_EQ(values[1], previous);
    MPI_Request_free(&sends[count]);
    MPI_Request_free(&receives[count]);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  next = (world_rank() + 1) % world_size();
  previous = (world_rank() + world_size() - 1) % world_size();
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  unlike_partitions();
  order_and_empty_ones();
  MPI_Finalize();
}
