// Which receive gets which message: order, wildcards, probes, cancelling and truncation.
// ranks: 1 2 3
// env: SHOAL_RECV_POOL_MAX=0
#include "payload.h"

static const int sizes[] = {4, 3000, 40000, 700000};

// Large and small messages take different ways, and still may not overtake each other.
static void messages_keep_their_order(int receive_first) {
  enum { MESSAGES = 24, CAPACITY = 700000 };
  char* data[2 * MESSAGES];
  MPI_Request requests[2 * MESSAGES];
  MPI_Status statuses[2 * MESSAGES];
  for (int step = 0; step < 2; ++step) {
    for (int i = 0; i < MESSAGES; ++i) {
      if (step == receive_first) {
        const int bytes = sizes[i * 7 % LENGTH(sizes)];
        data[MESSAGES + i] = new_filled(bytes, i);
        (i % 5 ? MPI_Isend : MPI_Issend)(data[MESSAGES + i], bytes, MPI_BYTE, next_rank(), i % 2,
                                         MPI_COMM_WORLD, &requests[MESSAGES + i]);
      } else {
        data[i] = new_blank(CAPACITY);
        MPI_Irecv(data[i], CAPACITY, MPI_BYTE, i % 3 ? previous_rank() : MPI_ANY_SOURCE,
                  i % 5 < 2 ? i % 2 : MPI_ANY_TAG, MPI_COMM_WORLD, &requests[i]);
      }
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Waitall(2 * MESSAGES, requests, statuses);
  for (int i = 0; i < MESSAGES; ++i) {
    const int bytes = sizes[i * 7 % LENGTH(sizes)];
    CHECK_STATUS(statuses[i], previous_rank(), i % 2, bytes);
    CHECK_PAYLOAD(data[i], bytes, i);
  }
  for (int i = 0; i < 2 * MESSAGES; ++i) free(data[i]);
}

static void many_tags_last_first(int receive_first) {
  enum { MESSAGES = 10000 };
  static int out[MESSAGES];
  static int in[MESSAGES];
  static MPI_Request requests[2 * MESSAGES];
  memset(in, 0, sizeof in);
  for (int step = 0; step < 2; ++step) {
    for (int i = 0; i < MESSAGES; ++i) {
      if (step == receive_first) {
        out[i] = 3 * i + 1;
        MPI_Isend(&out[i], 1, MPI_INT, next_rank(), i, MPI_COMM_WORLD, &requests[MESSAGES + i]);
      } else {
        const int tag = MESSAGES - 1 - i;
        MPI_Irecv(&in[tag], 1, MPI_INT, previous_rank(), tag, MPI_COMM_WORLD, &requests[i]);
      }
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
  CHECK(memcmp(in, out, sizeof in) == 0);
}

static void communicators_and_collectives_stay_apart(void) {
  MPI_Comm twin;
  MPI_Comm_dup(MPI_COMM_WORLD, &twin);
  int* tag_max = NULL;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &tag_max, &found);
  int in = 0;
  int other = 0;
  MPI_Request request;
  MPI_Status status;
  MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, twin, &request);
  MPI_Allreduce(MPI_IN_PLACE, &other, 1, MPI_INT, MPI_SUM, twin);
  MPI_Sendrecv_replace(&other, 1, MPI_INT, next_rank(), 0, previous_rank(), 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  MPI_Send(&(int){42}, 1, MPI_INT, next_rank(), *tag_max, twin);
  MPI_Comm_free(&twin);
  MPI_Wait(&request, &status);
  CHECK_STATUS(status, previous_rank(), *tag_max, sizeof in);
  CHECK_EQ(in, 42);
}

static void expect_silence(void) {
  int found = 1;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  CHECK(!found);
  MPI_Barrier(MPI_COMM_WORLD);
}

// A matched probe hides its message from later receives.
static void matched_probe(int bytes, int blocking) {
  char* out[2] = {new_filled(bytes, 0), new_filled(bytes, 1)};
  char* in[2] = {new_blank(bytes), new_blank(bytes)};
  MPI_Request sends[2];
  MPI_Issend(out[0], bytes, MPI_BYTE, next_rank(), 6, MPI_COMM_WORLD, &sends[0]);
  MPI_Isend(out[1], bytes, MPI_BYTE, next_rank(), 6, MPI_COMM_WORLD, &sends[1]);
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  int found = blocking;
  if (blocking) MPI_Mprobe(MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, &message, &status);
  while (!found)
    MPI_Improbe(previous_rank(), MPI_ANY_TAG, MPI_COMM_WORLD, &found, &message, &status);
  CHECK_STATUS(status, previous_rank(), 6, bytes);
  for (found = 0; !found;) MPI_Iprobe(MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, &found, &status);
  CHECK_STATUS(status, previous_rank(), 6, bytes);
  MPI_Recv(in[1], bytes, MPI_BYTE, previous_rank(), 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  expect_silence();
  if (blocking) {
    MPI_Mrecv(in[0], bytes, MPI_BYTE, &message, &status);
  } else {
    MPI_Request receive;
    MPI_Imrecv(in[0], bytes, MPI_BYTE, &message, &receive);
    MPI_Wait(&receive, &status);
  }
  CHECK(message == MPI_MESSAGE_NULL);
  CHECK_STATUS(status, previous_rank(), 6, bytes);
  MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 2; ++i) {
    CHECK_PAYLOAD(in[i], bytes, i);
    free(in[i]);
    free(out[i]);
  }
}

static void probing_nobody(void) {
  MPI_Status status;
  MPI_Message message;
  MPI_Request request;
  int found = 0;
  MPI_Probe(MPI_PROC_NULL, 1, MPI_COMM_WORLD, &status);
  CHECK_PROC_NULL_STATUS(status);
  MPI_Iprobe(MPI_PROC_NULL, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  CHECK(found);
  MPI_Mprobe(MPI_PROC_NULL, 1, MPI_COMM_WORLD, &message, &status);
  CHECK(message == MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(NULL, 0, MPI_INT, &message, &status);
  CHECK(message == MPI_MESSAGE_NULL);
  CHECK_PROC_NULL_STATUS(status);
  MPI_Improbe(MPI_PROC_NULL, 1, MPI_COMM_WORLD, &found, &message, &status);
  CHECK(found && message == MPI_MESSAGE_NO_PROC);
  MPI_Imrecv(NULL, 0, MPI_INT, &message, &request);
  MPI_Wait(&request, &status);
  CHECK_PROC_NULL_STATUS(status);
}

static int cancel_and_wait(MPI_Request* request) {
  MPI_Status status;
  MPI_Cancel(request);
  MPI_Wait(request, &status);
  return was_cancelled(&status);
}

static void cancelling_receives(void) {
  int in[3] = {0, 0, 0};
  MPI_Request requests[3];
  MPI_Irecv(&in[0], 1, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &requests[0]);
  MPI_Recv_init(&in[1], 1, MPI_INT, previous_rank(), 7, MPI_COMM_WORLD, &requests[1]);
  MPI_Start(&requests[1]);
  MPI_Irecv(&in[2], 1, MPI_INT, previous_rank(), 7, MPI_COMM_WORLD, &requests[2]);
  CHECK(cancel_and_wait(&requests[1]));
  CHECK(cancel_and_wait(&requests[0]));
  MPI_Start(&requests[1]);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int value = 1; value <= 2; ++value) {
    MPI_Ssend(&value, 1, MPI_INT, next_rank(), 7, MPI_COMM_WORLD);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(!cancel_and_wait(&requests[1]));
  CHECK(!cancel_and_wait(&requests[2]));
  CHECK(in[0] == 0 && in[2] == 1 && in[1] == 2);
  MPI_Request_free(&requests[1]);
}

// A send is either taken back or delivered. One that waits for its receive can always be taken
// back.
static void cancelling_sends(int bytes) {
  char* data = new_filled(bytes, 8);
  const int buffer_bytes = bytes + MPI_BSEND_OVERHEAD;
  for (int kind = 0; kind < 6; ++kind) {
    MPI_Buffer_attach(malloc(buffer_bytes), buffer_bytes);
    MPI_Request request;
    int (*const calls[])(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*) = {
        MPI_Issend, MPI_Isend, MPI_Ibsend, MPI_Ssend_init, MPI_Send_init, MPI_Bsend_init};
    calls[kind](data, bytes, MPI_BYTE, next_rank(), 8, MPI_COMM_WORLD, &request);
    if (kind >= 3) MPI_Start(&request);
    if (bytes > 4) MPI_Barrier(MPI_COMM_WORLD);
    int cancelled = cancel_and_wait(&request);
    if (kind % 3 == 0) CHECK(cancelled);
    if (kind >= 3) MPI_Request_free(&request);
    MPI_Sendrecv_replace(&cancelled, 1, MPI_INT, next_rank(), 9, previous_rank(), 9, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    if (!cancelled) {
      char* in = new_blank(bytes);
      MPI_Recv(in, bytes, MPI_BYTE, previous_rank(), 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK_PAYLOAD(in, bytes, 8);
      free(in);
    }
    detach_and_free_buffer();
    expect_silence();
  }
  free(data);
}

static void truncation(int bytes, int capacity) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  char* out = new_filled(bytes, 10);
  for (int way = 0; way < 3; ++way) {
    char* in = new_blank(capacity);
    MPI_Request send;
    MPI_Request receive;
    MPI_Message message;
    MPI_Status status;
    if (way == 0) MPI_Irecv(in, capacity, MPI_BYTE, previous_rank(), 10, comm, &receive);
    MPI_Barrier(comm);
    MPI_Isend(out, bytes, MPI_BYTE, next_rank(), 10, comm, &send);
    if (way == 2) MPI_Mprobe(previous_rank(), 10, comm, &message, MPI_STATUS_IGNORE);
    const int code = way == 0 ? MPI_Wait(&receive, &status)
                     : way == 1
                         ? MPI_Recv(in, capacity, MPI_BYTE, MPI_ANY_SOURCE, 10, comm, &status)
                         : MPI_Mrecv(in, capacity, MPI_BYTE, &message, &status);
    CHECK_CLASS(code, MPI_ERR_TRUNCATE);
    CHECK_STATUS(status, previous_rank(), 10, capacity);
    CHECK_PAYLOAD(in, capacity, 10);
    CHECK(way != 0 || receive == MPI_REQUEST_NULL);
    CHECK(way != 2 || message == MPI_MESSAGE_NULL);
    char cause[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, cause, &(int){0});
    CHECK_MSG(strstr(cause, "tag 10 is longer than"), "the cause is \"%s\"", cause);
    CHECK_OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
    free(in);
  }
  free(out);
  MPI_Comm_free(&comm);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int receive_first = 0; receive_first < 2; ++receive_first) {
    messages_keep_their_order(receive_first);
    many_tags_last_first(receive_first);
  }
  communicators_and_collectives_stay_apart();
  probing_nobody();
  cancelling_receives();
  for (int size = 0; size < LENGTH(sizes); ++size) {
    matched_probe(sizes[size], 0);
    matched_probe(sizes[size], 1);
    cancelling_sends(sizes[size]);
    truncation(sizes[size], sizes[size] - 1);
    truncation(sizes[size], 0);
  }
  MPI_Finalize();
}
