// Bad arguments are refused before anything is sent. Lengths that do not agree end the call with an
// error on every rank whose result they spoil, and leave no rank waiting and no message behind.
// ranks: 2 6
// env: SHOAL_RECV_POOL_MAX=0
#include "support.h"

static MPI_Comm comm;
static int out[2 * RANKS_MAX], in[2 * RANKS_MAX], ones[RANKS_MAX], places[RANKS_MAX];

static void check_still_works(void) {
  int ranks = 1;
  CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, comm));
  CHECK_EQ(ranks, world_size());
}

// Only one rank makes these calls, so none of them may count as a collective.
static void test_arguments(Form form) {
  const int last = world_size() - 1;
  CHECK_CLASS(CALL(form, Bcast, Ibcast, in, 1, MPI_INT, last + 1, comm), MPI_ERR_ROOT);
  CHECK_CLASS(CALL(form, Bcast, Ibcast, in, 1, MPI_INT, MPI_ROOT, comm), MPI_ERR_ROOT);
  CHECK_CLASS(CALL(form, Bcast, Ibcast, MPI_IN_PLACE, 1, MPI_INT, 0, comm), MPI_ERR_BUFFER);
  CHECK_CLASS(CALL(form, Reduce, Ireduce, out, in, 1, MPI_FLOAT, MPI_BXOR, 0, comm), MPI_ERR_OP);
  CHECK_CLASS(CALL(form, Reduce, Ireduce, MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, last, comm),
              MPI_ERR_BUFFER);
  CHECK_CLASS(CALL(form, Allreduce, Iallreduce, in, in, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
  CHECK_CLASS(CALL(form, Scan, Iscan, out, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm),
              MPI_ERR_BUFFER);
  CHECK_CLASS(CALL(form, Gather, Igather, in, 1, MPI_INT, in, 1, MPI_INT, 0, comm), MPI_ERR_BUFFER);
  CHECK_CLASS(CALL(form, Scatter, Iscatter, out, 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT, last, comm),
              MPI_ERR_BUFFER);
  CHECK_CLASS(CALL(form, Alltoall, Ialltoall, in, 1, MPI_INT, in, 1, MPI_INT, comm),
              MPI_ERR_BUFFER);
  ones[last] = -1;
  CHECK_CLASS(CALL(form, Allgatherv, Iallgatherv, out, 1, MPI_INT, in, ones, places, MPI_INT, comm),
              MPI_ERR_COUNT);
  CHECK_CLASS(CALL(form, Reduce_scatter, Ireduce_scatter, out, in, ones, MPI_INT, MPI_SUM, comm),
              MPI_ERR_COUNT);
  ones[last] = 1;
}

static void test_intercommunicator_arguments(const Party* party) {
  MPI_Comm_set_errhandler(party->comm, MPI_ERRORS_RETURN);
  CHECK_CLASS(MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, party->comm), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, party->peers, party->comm), MPI_ERR_ROOT);
  CHECK_CLASS(MPI_Allreduce(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, party->comm), MPI_ERR_BUFFER);
}

// The broadcast is long enough for a tree in which some ranks hear of the error at second hand.
static void test_bcast_lengths(Form form) {
  enum { COUNT = 3000 };
  static int data[COUNT + 1];
  const bool is_root = world_rank() == 0;
  CHECK_CLASS(CALL(form, Bcast, Ibcast, data, COUNT + is_root, MPI_INT, 0, comm),
              is_root ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
  CHECK_CLASS(CALL(form, Bcast, Ibcast, data, COUNT - is_root, MPI_INT, 0, comm),
              is_root ? MPI_SUCCESS : MPI_ERR_COUNT);
}

static void test_other_lengths(Form form) {
  const bool is_root = world_rank() == 0;
  const int is_last = world_rank() == world_size() - 1;
  CHECK(CALL(form, Allreduce, Iallreduce, out, in, 1 + is_last, MPI_INT, MPI_SUM, comm) !=
        MPI_SUCCESS);
  const int code = CALL(form, Reduce, Ireduce, out, in, 1 + is_last, MPI_INT, MPI_SUM, 0, comm);
  if (is_root) CHECK_CLASS(code, MPI_ERR_TRUNCATE);
  CHECK_CLASS(
      CALL(form, Gatherv, Igatherv, out, 1 + is_root, MPI_INT, in, ones, places, MPI_INT, 0, comm),
      is_root ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
  // Room to spare is no error.
  CHECK_OK(CALL(form, Scatterv, Iscatterv, out, ones, places, MPI_INT, in, 2, MPI_INT, 0, comm));
}

// A persistent request that has failed can be started again.
static void test_restart_after_failure(void) {
  MPI_Request request;
  const int count = world_rank() == world_size() - 1 ? 2 : 1;
  MPI_Allreduce_init(out, in, count, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
  for (int round = 0; round < 3; ++round) {
    CHECK_OK(MPI_Start(&request));
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS);
  }
  MPI_Request_free(&request);
}

// Scratch for an operator spans the extent of the type, which no address space can hold here. By
// then the call has started its sends, and must take them back.
static void test_no_memory(Form form) {
  MPI_Datatype type;
  MPI_Type_create_resized(MPI_INT, 0, (MPI_Aint)1 << 57, &type);
  MPI_Type_commit(&type);
  MPI_Comm pair;
  MPI_Comm_split(comm, world_rank() / 2, 0, &pair);
  CHECK_CLASS(CALL(form, Allreduce, Iallreduce, out, in, 1, type, MPI_SUM, pair), MPI_ERR_NO_MEM);
  CHECK_OK(MPI_Barrier(pair));
  MPI_Comm_free(&pair);
  MPI_Type_free(&type);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  for (int rank = 0; rank < world_size(); ++rank) {
    ones[rank] = 1;
    places[rank] = rank;
  }
  for (Form form = BLOCKING; form < FORMS; ++form) {
    if (world_rank() == 0) test_arguments(form);
    check_still_works();
    test_bcast_lengths(form);
    test_other_lengths(form);
    if (world_size() % 2 == 0) test_no_memory(form);
    check_still_works();
  }
  test_restart_after_failure();
  with_party(world_size(), 1, test_intercommunicator_arguments);
  check_still_works();
  MPI_Comm_free(&comm);
  MPI_Finalize();
}
