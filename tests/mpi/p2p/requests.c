// Every form of waiting and testing; persistent, freed and generalized requests.
// ranks: 1 2
#include "payload.h"

enum { SLOTS = 4, UNTOUCHED = 12345 };

static MPI_Request receive_from_self(int* value, int tag) {
  MPI_Request request;
  MPI_Irecv(value, 1, MPI_INT, 0, tag, MPI_COMM_SELF, &request);
  return request;
}

static void send_to_self(int ints, int tag) {
  MPI_Send((int[]){tag, tag}, ints, MPI_INT, 0, tag, MPI_COMM_SELF);
}

static void nothing_to_wait_for(int count) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL};
  MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
  MPI_Status statuses[2];
  int indices[2];
  int flag = 0;
  int index = 0;
  for (int i = 0; i < count; ++i) {
    MPI_Wait(&requests[i], memset(statuses, 1, sizeof statuses));
    CHECK_EMPTY_STATUS(statuses[0]);
    MPI_Test(&requests[i], &flag, memset(statuses, 1, sizeof statuses));
    CHECK(flag);
    CHECK_EMPTY_STATUS(statuses[0]);
    MPI_Request_get_status(requests[i], &flag, memset(statuses, 1, sizeof statuses));
    CHECK(flag);
    CHECK_EMPTY_STATUS(statuses[0]);
  }
  MPI_Waitall(count, requests, memset(statuses, 1, sizeof statuses));
  for (int i = 0; i < count; ++i) CHECK_EMPTY_STATUS(statuses[i]);
  MPI_Testall(count, requests, &flag, memset(statuses, 1, sizeof statuses));
  CHECK(flag);
  for (int i = 0; i < count; ++i) CHECK_EMPTY_STATUS(statuses[i]);
  MPI_Waitany(count, requests, &index, memset(statuses, 1, sizeof statuses));
  CHECK_EQ(index, MPI_UNDEFINED);
  CHECK_EMPTY_STATUS(statuses[0]);
  MPI_Testany(count, requests, &index, &flag, statuses);
  CHECK(flag && index == MPI_UNDEFINED);
  MPI_Waitsome(count, requests, &index, indices, statuses);
  CHECK_EQ(index, MPI_UNDEFINED);
  MPI_Testsome(count, requests, &index, indices, statuses);
  CHECK_EQ(index, MPI_UNDEFINED);
  MPI_Request_free(&requests[1]);
}

static void look_without_ending(const MPI_Request* requests) {
  MPI_Status statuses[SLOTS];
  int flag = 0;
  MPI_Request_get_status(requests[1], &flag, statuses);
  CHECK(flag);
  CHECK_STATUS(statuses[0], 0, 1, sizeof(int));
#if MPI_VERSION >= 5
  int indices[SLOTS];
  int number = 0;
  MPI_Request_get_status_any(SLOTS, requests, &number, &flag, statuses);
  CHECK(flag && (number == 1 || number == 3));
  CHECK_STATUS(statuses[0], 0, number, sizeof(int));
  MPI_Request_get_status_some(SLOTS, requests, &number, indices, statuses);
  CHECK(number == 2 && indices[0] == 1 && indices[1] == 3);
  CHECK_STATUS(statuses[1], 0, 3, sizeof(int));
  MPI_Request_get_status_all(SLOTS, requests, &flag, statuses);
  CHECK(!flag);
  MPI_Request_get_status_all(1, &requests[3], &flag, statuses);
  CHECK(flag);
  CHECK_STATUS(statuses[0], 0, 3, sizeof(int));
#endif
}

static void step_by_step(void) {
  int values[SLOTS];
  int indices[SLOTS];
  MPI_Request requests[SLOTS];
  MPI_Status statuses[SLOTS];
  for (int i = 0; i < SLOTS; ++i) {
    requests[i] = receive_from_self(&values[i], i);
    statuses[i].MPI_ERROR = UNTOUCHED;
  }
  int flag = 1;
  int number = 0;
  MPI_Testany(SLOTS, requests, &number, &flag, statuses);
  CHECK(!flag && number == MPI_UNDEFINED);
  MPI_Testsome(SLOTS, requests, &number, indices, statuses);
  CHECK_EQ(number, 0);

  send_to_self(1, 3);
  send_to_self(1, 1);
  MPI_Testall(SLOTS, requests, &flag, statuses);
  CHECK(!flag && requests[1] != MPI_REQUEST_NULL);
  look_without_ending(requests);
  MPI_Waitsome(SLOTS, requests, &number, indices, statuses);
  CHECK(number == 2 && indices[0] == 1 && indices[1] == 3);
  CHECK_STATUS(statuses[1], 0, 3, sizeof(int));
  CHECK(requests[1] == MPI_REQUEST_NULL && requests[3] == MPI_REQUEST_NULL);

  send_to_self(1, 2);
  MPI_Waitany(SLOTS, requests, &number, statuses);
  CHECK(number == 2 && requests[2] == MPI_REQUEST_NULL);
  CHECK_STATUS(statuses[0], 0, 2, sizeof(int));

  send_to_self(1, 0);
  MPI_Testall(SLOTS, requests, &flag, statuses);
  CHECK(flag && requests[0] == MPI_REQUEST_NULL);
  CHECK_STATUS(statuses[0], 0, 0, sizeof(int));
  CHECK_EQ(statuses[0].MPI_ERROR, UNTOUCHED);
  for (int i = 0; i < SLOTS; ++i) CHECK_EQ(values[i], i);
}

// MPI_COMM_WORLD's handler stays fatal: a failure goes to the request's own communicator.
static void errors_in_statuses(void) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  for (int call = 0; call < 4; ++call) {
    int values[3];
    int indices[3];
    int number = 0;
    MPI_Request requests[3];
    MPI_Status statuses[3];
    for (int i = 0; i < 3; ++i) {
      requests[i] = receive_from_self(&values[i], i);
      statuses[i].MPI_ERROR = UNTOUCHED;
      send_to_self(i == 1 ? 2 : 1, i);
    }
    const int code = call == 0   ? MPI_Waitall(3, requests, statuses)
                     : call == 1 ? MPI_Testall(3, requests, &number, statuses)
                     : call == 2 ? MPI_Waitsome(3, requests, &number, indices, statuses)
                                 : MPI_Testsome(3, requests, &number, indices, statuses);
    CHECK_CLASS(code, MPI_ERR_IN_STATUS);
    CHECK_EQ(number, call == 0 ? 0 : call == 1 ? 1 : 3);
    for (int i = 0; i < 3; ++i) {
      CHECK_CLASS(statuses[i].MPI_ERROR, i == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
      CHECK(statuses[i].MPI_TAG == i && requests[i] == MPI_REQUEST_NULL);
    }
  }
  int value = 0;
  int index = -1;
  MPI_Request requests[2] = {MPI_REQUEST_NULL, receive_from_self(&value, 0)};
  CHECK_CLASS(MPI_Start(&requests[1]), MPI_ERR_REQUEST);
  send_to_self(2, 0);
  CHECK_CLASS(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
  CHECK(index == 1 && requests[1] == MPI_REQUEST_NULL);

  MPI_Recv_init(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
  MPI_Start(&requests[0]);
  CHECK_CLASS(MPI_Start(&requests[0]), MPI_ERR_REQUEST);
  send_to_self(2, 0);
  CHECK_CLASS(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
  MPI_Start(&requests[0]);
  send_to_self(1, 0);
  CHECK_OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
  MPI_Request_free(&requests[0]);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

// Slots 0 and 2 are complete at every call. The loop ends only if slot 1 gets its turn.
static void no_request_starves(int some) {
  int value = 0;
  MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Request send;
  MPI_Irecv(&value, 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(&(const int){5}, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, &send);
  while (requests[1] != MPI_REQUEST_NULL) {
    for (int i = 0; i < 3; i += 2) {
      if (requests[i] != MPI_REQUEST_NULL) continue;
      MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[i]);
    }
    int number = 0;
    if (some) {
      MPI_Waitsome(3, requests, &number, (int[3]){0}, MPI_STATUSES_IGNORE);
    } else {
      MPI_Waitany(3, requests, &number, MPI_STATUS_IGNORE);
    }
  }
  CHECK_EQ(value, 5);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

// Bindings for other languages copy the array for each call, and not always to the same place.
static void copied_arrays_start_at_the_first(void) {
  static MPI_Request requests[4], copy[4];  // at addresses that no other array has had
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 4; ++i) {
      MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[i]);
    }
    int index = -1;
    MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQ(index, 0);
    memcpy(copy, requests, sizeof copy);
    MPI_Waitall(4, copy, MPI_STATUSES_IGNORE);
  }
}

// Were each call to search from the start, these loops would not end before the deadline.
static void long_arrays(void) {
  enum { REQUESTS = 300000 };
  MPI_Request* requests = malloc(REQUESTS * sizeof(MPI_Request));
  int value = 0;
  for (int any = 0; any < 2; ++any) {
    for (int i = 0; i < REQUESTS; ++i) requests[i] = receive_from_self(&value, 0);
    for (int i = 0; i < REQUESTS; ++i) {
      int result = -1;
      send_to_self(0, 0);
      if (any) {
        MPI_Waitany(REQUESTS, requests, &result, MPI_STATUS_IGNORE);
      } else {
        MPI_Testall(REQUESTS, requests, &result, MPI_STATUSES_IGNORE);
      }
      CHECK_EQ(result, any ? i : i == REQUESTS - 1);
    }
  }
  free(requests);
}

static void persistent_requests_outlive_their_communicator(int bytes) {
  char* out = new_blank(bytes);
  char* in = new_blank(bytes);
  MPI_Comm comm;
  MPI_Datatype type;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Type_contiguous(bytes, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  MPI_Recv_init(in, 1, type, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[0]);
  MPI_Send_init(out, 1, type, next_rank(), 2, comm, &requests[1]);
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);
  for (int round = 0; round < 20; ++round) {
    fill(out, bytes, round);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, statuses);
    CHECK_STATUS(statuses[0], previous_rank(), 2, bytes);
    CHECK_PAYLOAD(in, bytes, round);
  }
  for (int i = 0; i < 2; ++i) MPI_Request_free(&requests[i]);
  free(in);
  free(out);
}

typedef struct {
  int queries;
  int frees;
  int cancels;
  int complete_when_cancelled;
  int query_result;
} Calls;

static int query(void* state, MPI_Status* status) {
  Calls* calls = state;
  ++calls->queries;
  status->MPI_SOURCE = 3;
  status->MPI_TAG = 4;
  MPI_Status_set_elements(status, MPI_BYTE, 5);
  MPI_Status_set_cancelled(status, calls->cancels > 0);
  return calls->query_result;
}

static int free_state(void* state) {
  ++((Calls*)state)->frees;
  return MPI_SUCCESS;
}

static int cancel(void* state, int complete) {
  ++((Calls*)state)->cancels;
  ((Calls*)state)->complete_when_cancelled = complete;
  return MPI_SUCCESS;
}

static MPI_Request start_generalized(Calls* calls) {
  MPI_Request request;
  *calls = (Calls){0};
  MPI_Grequest_start(query, free_state, cancel, calls, &request);
  return request;
}

static void generalized_requests(void) {
  Calls calls;
  MPI_Status status;
  int flag = 1;
  MPI_Request request = start_generalized(&calls);
  MPI_Test(&request, &flag, &status);
  CHECK(!flag && calls.queries == 0);
  MPI_Grequest_complete(request);
  MPI_Request_get_status(request, &flag, &status);
  CHECK(flag && calls.queries == 1 && calls.frees == 0);
  MPI_Waitall(1, &request, &status);
  CHECK(calls.queries == 2 && calls.frees == 1 && request == MPI_REQUEST_NULL);
  CHECK_STATUS(status, 3, 4, 5);

  request = start_generalized(&calls);
  MPI_Cancel(&request);
  CHECK(calls.cancels == 1 && !calls.complete_when_cancelled);
  MPI_Grequest_complete(request);
  MPI_Cancel(&request);
  CHECK(calls.cancels == 2 && calls.complete_when_cancelled);
  MPI_Wait(&request, &status);
  CHECK(was_cancelled(&status));

  request = start_generalized(&calls);
  const MPI_Request copy = request;
  MPI_Request_free(&request);
  CHECK_EQ(calls.frees, 0);
  MPI_Grequest_complete(copy);
  CHECK(calls.frees == 1 && calls.queries == 0);

  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  request = start_generalized(&calls);
  calls.query_result = MPI_ERR_IO;
  MPI_Grequest_complete(request);
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK(calls.frees == 1 && request == MPI_REQUEST_NULL);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

// Rank 0 is in MPI_Finalize long before its freed requests are matched.
static void finalize_with_freed_requests(void) {
  static char out[MIB];
  static char in[MIB + GUARD_BYTES];
  const int last = world_size() - 1;
  MPI_Request request;
  fill(out, MIB, 11);
  if (world_rank() == 0) {
    MPI_Isend(out, MIB, MPI_BYTE, last, 1, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    CHECK(request == MPI_REQUEST_NULL);
    MPI_Ssend_init(out, 8, MPI_BYTE, last, 2, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    MPI_Request_free(&request);
    MPI_Irecv(NULL, 0, MPI_BYTE, last, 3, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
  }
  if (world_rank() == last) {
    sleep_ms(50);
    for (int tag = 1; tag <= 2; ++tag) {
      memset(in, BLANK, sizeof in);
      MPI_Recv(in, MIB, MPI_BYTE, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK_PAYLOAD(in, tag == 1 ? MIB : 8, 11);
    }
    sleep_ms(50);
    MPI_Ssend(NULL, 0, MPI_BYTE, 0, 3, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  nothing_to_wait_for(0);
  nothing_to_wait_for(2);
  step_by_step();
  errors_in_statuses();
  copied_arrays_start_at_the_first();
  no_request_starves(0);
  no_request_starves(1);
  if (world_size() == 1) long_arrays();
  persistent_requests_outlive_their_communicator(8);
  persistent_requests_outlive_their_communicator(200000);
  generalized_requests();
  finalize_with_freed_requests();
}
