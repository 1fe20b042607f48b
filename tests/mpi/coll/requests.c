// What a barrier promises, and collectives as requests: many under way at once, started again in
// any order, outliving their handles, and going on while the program is outside MPI.
// ranks: 2 5
// env: SHOAL_RECV_POOL_MAX=0
#include <stdio.h>
#include <unistd.h>

#include "support.h"

static int sum_of_ranks(int size) { return size * (size - 1) / 2; }

static void add(void* in, void* inout, int* count, MPI_Datatype* type) {
  int size;
  MPI_Type_size(*type, &size);
  for (int i = 0; i < *count * (size / 4); ++i) ((int*)inout)[i] += ((int*)in)[i];
}

// The late rank enters only after every peer has tested the barrier, and found it open.
static void test_barrier(const Party* party) {
  for (Form form = BLOCKING; form < FORMS; ++form) CALL(form, Barrier, Ibarrier, party->comm);
  const int late_candidates = party->side == 0 ? party->size : party->peers;
  const int stride = late_candidates > 8 ? 5 : 1;
  for (int late = late_candidates - 1; late >= 0; late -= stride) {
    const bool is_late = party->side == 0 && party->rank == late;
    for (int peer = party->inter ? 0 : 1; is_late && peer < party->peers; ++peer)
      MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, late, party->comm, MPI_STATUS_IGNORE);
    MPI_Request request;
    MPI_Ibarrier(party->comm, &request);
    if (!is_late && party->peer_side == 0) {
      for (int attempt = 0; attempt < 10; ++attempt) {
        int done;
        usleep(100);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(!done);
      }
      MPI_Send(NULL, 0, MPI_INT, late, late, party->comm);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

// Each rank waits for them in an order of its own, with blocking calls in between.
static void test_many_at_once(const Party* party) {
  enum { CALLS = 60, LONG = 9000 };
  static int sent[CALLS][LONG], got[CALLS][LONG];
  MPI_Request requests[CALLS];
  MPI_Op op;
  MPI_Op_create(add, 1, &op);
  for (int call = 0; call < CALLS; ++call) {
    const int count = call % 7 == 0 ? LONG : 1;
    for (int i = 0; i < count; ++i) sent[call][i] = party->rank + call + i;
    if (call % 3 == 0) {
      MPI_Iallgather(sent[call], 1, MPI_INT, got[call], 1, MPI_INT, party->comm, &requests[call]);
    } else {
      MPI_Iallreduce(sent[call], got[call], count, MPI_INT, call % 2 ? op : MPI_SUM, party->comm,
                     &requests[call]);
    }
    if (call % 25 == 0) MPI_Barrier(party->comm);
  }
  MPI_Op_free(&op);
  for (int turn = 0; turn < CALLS; ++turn) {
    const int call = (turn * 7 + party->rank * 13) % CALLS;
    const int last = call % 7 == 0 ? LONG - 1 : 0;
    MPI_Wait(&requests[call], MPI_STATUS_IGNORE);
    if (call % 3 == 0) {
      for (int peer = 0; peer < party->peers; ++peer) CHECK_EQ(got[call][peer], peer + call);
    } else {
      CHECK_EQ(got[call][last], sum_of_ranks(party->peers) + party->peers * (call + last));
    }
  }
}

// The requests outlive the communicator, the type and the operator, and each rank starts them in an
// order of its own.
static void test_restarts(const Party* party) {
  MPI_Comm comm;
  MPI_Datatype type;
  MPI_Op op;
  MPI_Comm_dup(party->comm, &comm);
  MPI_Type_contiguous(1, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Op_create(add, 1, &op);
  int own, sum, largest, out[RANKS_MAX], in[RANKS_MAX], ones[RANKS_MAX], offsets[RANKS_MAX];
  MPI_Datatype types[RANKS_MAX];
  for (int peer = 0; peer < party->peers; ++peer) {
    ones[peer] = 1;
    offsets[peer] = peer * (int)sizeof(int);
    types[peer] = type;
  }
  MPI_Request requests[3];
  MPI_Allreduce_init(&own, &sum, 1, type, op, comm, MPI_INFO_NULL, &requests[0]);
  MPI_Allreduce_init(&own, &largest, 1, MPI_INT, MPI_MAX, comm, MPI_INFO_NULL, &requests[1]);
  MPI_Alltoallw_init(out, ones, offsets, types, in, ones, offsets, types, comm, MPI_INFO_NULL,
                     &requests[2]);
  MPI_Op_free(&op);
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);

  for (int round = 0; round < 5; ++round) {
    own = party->rank + round;
    for (int peer = 0; peer < party->peers; ++peer) out[peer] = own * 1000 + peer;
    for (int i = 0; i < 3; ++i) MPI_Start(&requests[(i + own) % 3]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    CHECK_EQ(sum, sum_of_ranks(party->peers) + party->peers * round);
    CHECK_EQ(largest, party->peers - 1 + round);
    for (int peer = 0; peer < party->peers; ++peer)
      CHECK_EQ(in[peer], (peer + round) * 1000 + party->rank);
  }
  for (int i = 0; i < 3; ++i) MPI_Request_free(&requests[i]);
}

// The reduction takes several rounds, and all ranks but one stay outside MPI until that one has its
// result, which it tells them by removing a file.
static void test_progress_outside_mpi(void) {
  enum { COUNT = 200000 };
  static int values[COUNT];
  char path[] = "/tmp/collective-XXXXXX";
  if (world_rank() == 0) CHECK_EQ(close(mkstemp(path)), 0);
  MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
  for (int i = 0; i < COUNT; ++i) values[i] = world_rank();
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  while (world_rank() != 0 && access(path, F_OK) == 0) usleep(1000);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (world_rank() == 0) unlink(path);
  for (int i = 0; i < COUNT; ++i) CHECK_EQ(values[i], sum_of_ranks(world_size()));
}

static void test_party(const Party* party) {
  test_barrier(party);
  test_many_at_once(party);
  test_restarts(party);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  with_each_party(test_party);
  test_progress_outside_mpi();
  MPI_Finalize();
}
