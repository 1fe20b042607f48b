// What programs do that the standard forbids or leaves open, and that other MPIs let them.
#include "check.h"

static void mixed_order_of_collectives(void) {
  MPI_Request request;
  int sum = 1;
  if (world_rank() != 0) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  if (world_rank() == 0) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(sum, world_size());
}

static void a_new_array_starts_at_its_first_request(void) {
  for (int round = 0; round < 3; ++round) {
    MPI_Request requests[3];
    for (int i = 0; i < 3; ++i)
      MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[i]);
    int index = -1;
    MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQ(index, 0);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  }
}

static void one_test_ends_a_message_to_oneself(void) {
  MPI_Request send, receive;
  MPI_Status status;
  int out = 7, in = 0, flag = 0;
  MPI_Issend(&out, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &send);
  MPI_Probe(0, 0, MPI_COMM_SELF, &status);
  MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &receive);
  MPI_Test(&receive, &flag, &status);
  CHECK(flag && in == 7);
  MPI_Wait(&send, &status);

  MPI_Issend(&out, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &send);
  MPI_Probe(0, 0, MPI_COMM_SELF, &status);
  MPI_Cancel(&send);
  MPI_Test(&send, &flag, &status);
  CHECK(flag);
}

static void forgive(MPI_Comm* comm, int* code, ...) {
  (void)comm;
  *code = MPI_SUCCESS;
}

static void a_handler_may_change_the_code(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(forgive, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Errhandler_free(&handler);
  CHECK_OK(MPI_Send(NULL, -1, MPI_INT, 0, 0, MPI_COMM_WORLD));
}

static void inner_padding_counts(void) {
  MPI_Datatype inner, outer;
  MPI_Aint lower_bound = 0, extent = 0;
  MPI_Type_create_hvector(2, 1, 5, MPI_INT, &inner);
  MPI_Type_create_hvector(2, 1, 13, inner, &outer);
  MPI_Type_get_extent(outer, &lower_bound, &extent);
  CHECK_EQ(extent, 28);
  MPI_Type_free(&inner);
  MPI_Type_free(&outer);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  inner_padding_counts();
  a_new_array_starts_at_its_first_request();
  one_test_ends_a_message_to_oneself();
  mixed_order_of_collectives();
  a_handler_may_change_the_code();
  MPI_Finalize();
}
