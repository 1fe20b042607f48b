// Every send mode in every form, at sizes on both sides of each likely threshold, round a ring.
// ranks: 1 2 3
// env: SHOAL_RECV_POOL_MAX=0
// env: SHOAL_RECV_POOL=1 SHOAL_RECV_POOL_GROWTH=0
#include "payload.h"

typedef int Send(const void*, int, MPI_Datatype, int, int, MPI_Comm);
typedef int RequestSend(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

enum Mode { STANDARD, SYNCHRONOUS, BUFFERED, READY, MODES };
enum Form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

static Send* const blocking[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
static RequestSend* const nonblocking[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
static RequestSend* const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
                                          MPI_Rsend_init};

static MPI_Request start_send(int mode, int form, const char* data, int bytes, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (form == BLOCKING) {
    blocking[mode](data, bytes, MPI_BYTE, next_rank(), tag, MPI_COMM_WORLD);
  } else if (form == NONBLOCKING) {
    nonblocking[mode](data, bytes, MPI_BYTE, next_rank(), tag, MPI_COMM_WORLD, &request);
  } else {
    persistent[mode](data, bytes, MPI_BYTE, next_rank(), tag, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
  }
  return request;
}

// The receive is posted either before the message is sent, or after it has arrived.
static void pass_on(int mode, int form, int bytes, int receive_first) {
  const int tag = mode * FORMS + form;
  char* out = new_filled(bytes, bytes + world_rank());
  char* in = new_blank(bytes);
  MPI_Request receive = MPI_REQUEST_NULL;
  MPI_Status status;
  if (receive_first) {
    MPI_Irecv(in, bytes + GUARD_BYTES, MPI_BYTE, previous_rank(), tag, MPI_COMM_WORLD, &receive);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Request send = start_send(mode, form, out, bytes, tag);
  if (receive_first) {
    MPI_Wait(&receive, &status);
  } else {
    MPI_Probe(previous_rank(), tag, MPI_COMM_WORLD, &status);
    CHECK_STATUS(status, previous_rank(), tag, bytes);
    MPI_Recv(in, bytes, MPI_BYTE, previous_rank(), tag, MPI_COMM_WORLD, &status);
  }
  CHECK_STATUS(status, previous_rank(), tag, bytes);
  CHECK_PAYLOAD(in, bytes, bytes + previous_rank());
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  CHECK_EQ(send != MPI_REQUEST_NULL, form == PERSISTENT);
  if (form == PERSISTENT) MPI_Request_free(&send);
  free(in);
  free(out);
}

static void every_mode_and_form(void) {
  const int sizes[] = {0, 8, 1000, 20000, 300001};
  const int buffer_bytes = 4 * MIB;
  MPI_Buffer_attach(malloc(buffer_bytes), buffer_bytes);
  for (int size = 0; size < LENGTH(sizes); ++size) {
    for (int mode = 0; mode < MODES; ++mode) {
      for (int form = 0; form < FORMS; ++form) {
        pass_on(mode, form, sizes[size], 1);
        if (mode == READY || (form == BLOCKING && mode != BUFFERED)) continue;
        pass_on(mode, form, sizes[size], 0);
      }
    }
  }
  detach_and_free_buffer();
}

static void every_size(void) {
  for (int bytes = 0; bytes <= 130; ++bytes) pass_on(STANDARD, NONBLOCKING, bytes, bytes % 2);
  // A threshold may count a frame's header or not.
  const int offsets[] = {-64, -48, -40, -32, -24, -16, -8, -1, 0, 1};
  for (int power = 256; power <= 256 * KIB; power *= 2) {
    for (int offset = 0; offset < LENGTH(offsets); ++offset) {
      pass_on(STANDARD, BLOCKING, power + offsets[offset], 1);
      pass_on(STANDARD, NONBLOCKING, power + offsets[offset], 0);
    }
  }
  for (int bytes = MIB - 1; bytes < 6 * MIB; bytes += 2 * MIB + 1) {
    pass_on(STANDARD, BLOCKING, bytes, 1);
    pass_on(STANDARD, NONBLOCKING, bytes, 0);
  }
}

static void synchronous_send_waits_for_the_receive(void) {
  for (int form = NONBLOCKING; form <= PERSISTENT; ++form) {
    char byte = 0;
    MPI_Request send = start_send(SYNCHRONOUS, form, &byte, form == PERSISTENT, 0);
    MPI_Probe(previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    int done = 1;
    MPI_Test(&send, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Barrier(MPI_COMM_WORLD);
    char in = 0;
    MPI_Recv(&in, 1, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    if (form == PERSISTENT) MPI_Request_free(&send);
  }
}

static void exchange(int bytes, int replace, int wait_later) {
  const MPI_Comm world = MPI_COMM_WORLD;
  char* out = new_filled(bytes, world_rank());
  char* in = replace ? out : new_blank(bytes);
  const int to = next_rank();
  const int from = bytes % 2 ? MPI_ANY_SOURCE : previous_rank();
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
  if (wait_later && replace) {
    MPI_Isendrecv_replace(in, bytes, MPI_BYTE, to, 3, from, MPI_ANY_TAG, world, &request);
  } else if (wait_later) {
    MPI_Isendrecv(out, bytes, MPI_BYTE, to, 3, in, bytes, MPI_BYTE, from, 3, world, &request);
  } else if (replace) {
    MPI_Sendrecv_replace(in, bytes, MPI_BYTE, to, 3, from, MPI_ANY_TAG, world, &status);
  } else {
    MPI_Sendrecv(out, bytes, MPI_BYTE, to, 3, in, bytes, MPI_BYTE, from, 3, world, &status);
  }
  if (wait_later) MPI_Wait(&request, &status);
  CHECK_STATUS(status, previous_rank(), 3, bytes);
  CHECK_PAYLOAD(in, bytes, previous_rank());
  if (!replace) free(in);
  free(out);
}

static void shift_along_a_line(int bytes) {
  const int to = next_rank() == 0 ? MPI_PROC_NULL : next_rank();
  const int from = world_rank() == 0 ? MPI_PROC_NULL : previous_rank();
  char* data = new_filled(bytes, world_rank());
  MPI_Status status;
  MPI_Sendrecv_replace(data, bytes, MPI_BYTE, to, 4, from, 4, MPI_COMM_WORLD, &status);
  if (from == MPI_PROC_NULL) {
    CHECK_PROC_NULL_STATUS(status);
  } else {
    CHECK_STATUS(status, from, 4, bytes);
  }
  CHECK_PAYLOAD(data, bytes, from == MPI_PROC_NULL ? 0 : from);
  free(data);
}

static void nobody_as_partner(void) {
  int value = 7;
  MPI_Request request;
  MPI_Status status;
  for (int mode = 0; mode < MODES; ++mode) {
    blocking[mode](&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    nonblocking[mode](&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
    CHECK(request != MPI_REQUEST_NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    persistent[mode](&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
  }
  MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 5, MPI_COMM_WORLD, &status);
  CHECK_PROC_NULL_STATUS(status);
  MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 5, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  CHECK_PROC_NULL_STATUS(status);
  MPI_Recv_init(&value, 1, MPI_INT, MPI_PROC_NULL, 5, MPI_COMM_WORLD, &request);
  MPI_Start(&request);
  MPI_Wait(&request, &status);
  CHECK_PROC_NULL_STATUS(status);
  MPI_Request_free(&request);
  CHECK_EQ(value, 7);
}

static void between_groups(void) {
  if (world_size() == 1) return;
  const int alone = world_rank() == 0;
  MPI_Comm side;
  MPI_Comm inter;
  MPI_Comm_split(MPI_COMM_WORLD, alone, -world_rank(), &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, alone ? world_size() - 1 : 0, 9, &inter);
  int value = world_rank();
  MPI_Status status;
  if (alone) {
    for (int other = 1; other < world_size(); ++other) {
      MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, inter, &status);
      CHECK_EQ(status.MPI_SOURCE, world_size() - 1 - value);
      value += 100;
      MPI_Ssend(&value, 1, MPI_INT, status.MPI_SOURCE, 1, inter);
    }
  } else {
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, 0, 0, 1, inter, &status);
    CHECK_STATUS(status, 0, 1, sizeof value);
    CHECK_EQ(value, world_rank() + 100);
  }
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  every_mode_and_form();
  every_size();
  synchronous_send_waits_for_the_receive();
  const int sizes[] = {0, 9, 5000, MIB + 1};
  for (int size = 0; size < LENGTH(sizes); ++size) {
    for (int variant = 0; variant < 4; ++variant) exchange(sizes[size], variant % 2, variant / 2);
    shift_along_a_line(sizes[size]);
  }
  nobody_as_partner();
  between_groups();
  MPI_Finalize();
}
