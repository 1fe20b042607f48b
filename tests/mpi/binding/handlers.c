// Which error handler hears of a failure, and what a failure leaves in the statuses.
// ranks: 1
#include <stddef.h>

#include "check.h"

static struct {
  int calls;
  MPI_Comm comm;
  int code;
  int size;
} heard;

static void listen(MPI_Comm* comm, int* code, ...) {
  heard.calls++;
  heard.comm = *comm;
  heard.code = *code;
  MPI_Comm copy;
  MPI_Comm_dup(*comm, &copy);  // a handler may call MPI
  MPI_Comm_size(copy, &heard.size);
  MPI_Comm_free(&copy);
}

static void expect_heard(int line, int returned, int code, MPI_Comm comm) {
  check_equal(__FILE__, line, "the returned code", returned, code);
  check_equal(__FILE__, line, "the handler's code", heard.code, code);
  check_equal(__FILE__, line, "the handler's calls", heard.calls, 1);
  check_equal(__FILE__, line, "the communicator's size", heard.size, 1);
  check_equal(__FILE__, line, "the right communicator", heard.comm == comm, 1);
  heard.calls = heard.size = 0;
}
#define HEARD(call, code, comm) expect_heard(__LINE__, call, code, comm)

static MPI_Request truncated_receive(MPI_Comm comm, int* into) {
  static const int two[2] = {5, 6};
  MPI_Request request;
  MPI_Irecv(into, 1, MPI_INT, 0, 9, comm, &request);
  MPI_Send(two, 2, MPI_INT, 0, 9, comm);
  return request;
}

static void failed_requests(MPI_Comm comm) {
  int value = 0, count;
  MPI_Status statuses[3] = {{.MPI_ERROR = -1}, {.MPI_ERROR = -1}, {.MPI_ERROR = -1}};
  MPI_Request requests[3] = {truncated_receive(comm, &value), MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  HEARD(MPI_Wait(requests, statuses), MPI_ERR_TRUNCATE, comm);
  CHECK(requests[0] == MPI_REQUEST_NULL);
  CHECK_EQ(statuses[0].MPI_TAG, 9);
  CHECK_EQ(statuses[0].MPI_ERROR, -1);
  MPI_Get_count(statuses, MPI_INT, &count);
  CHECK(count == 1 && value == 5);

  MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[0]);
  requests[1] = truncated_receive(comm, &value);
  HEARD(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS, comm);
  CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
  CHECK_EQ(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
  CHECK_EQ(statuses[2].MPI_ERROR, MPI_SUCCESS);

  MPI_Recv_init(&value, 1, MPI_INT, MPI_PROC_NULL, 0, comm, requests);
  MPI_Start(requests);
  HEARD(MPI_Start(requests), MPI_ERR_REQUEST, comm);
  statuses[0].MPI_ERROR = -1;
  CHECK_OK(MPI_Waitall(1, requests, statuses));
  CHECK(statuses[0].MPI_SOURCE == MPI_PROC_NULL && statuses[0].MPI_TAG == MPI_ANY_TAG);
  CHECK_EQ(statuses[0].MPI_ERROR, -1);
  MPI_Request_free(requests);

  CHECK_OK(MPI_Wait(requests, statuses));
  CHECK(statuses[0].MPI_SOURCE == MPI_ANY_SOURCE && statuses[0].MPI_TAG == MPI_ANY_TAG);
  CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
}

// The handler gets a handle that works, although the program has freed its own.
static void freed_communicator(MPI_Comm comm) {
  int value;
  MPI_Request request = truncated_receive(comm, &value);
  MPI_Comm_free(&comm);
  CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
  CHECK(heard.calls == 1 && heard.size == 1 && heard.comm != MPI_COMM_SELF);
}

int main(int argc, char** argv) {
  MPI_Errhandler handler;
  MPI_Comm comm;
  int size;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
  CHECK(handler == MPI_ERRHANDLER_NULL);

  MPI_Comm_create_errhandler(listen, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  HEARD(MPI_Type_size(MPI_DATATYPE_NULL, &size), MPI_ERR_TYPE, MPI_COMM_WORLD);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Errhandler_free(&handler);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);

  HEARD(MPI_Type_size(MPI_DATATYPE_NULL, &size), MPI_ERR_TYPE, MPI_COMM_SELF);
  HEARD(MPI_Comm_size(MPI_COMM_NULL, &size), MPI_ERR_COMM, MPI_COMM_SELF);
  HEARD(MPI_Comm_size(comm, NULL), MPI_ERR_ARG, comm);
  CHECK_OK(MPI_Comm_call_errhandler(comm, MPI_ERR_IO));
  HEARD(MPI_ERR_IO, MPI_ERR_IO, comm);
  failed_requests(comm);
  freed_communicator(comm);
  return MPI_Finalize();
}
