// Attached buffers: their size, reuse, flushing and detaching.
// ranks: 1 2
// env: SHOAL_RECV_POOL_MAX=0
#include "payload.h"

// Too large for any eager send, so that the message stays in the buffer until it is received.
enum { LARGE = 2 * MIB };

static int bsend(int bytes, int tag, MPI_Comm comm) {
  char* data = new_filled(bytes, tag);
  const int code = MPI_Bsend(data, bytes, MPI_BYTE, next_rank(), tag, comm);
  memset(data, 0, bytes);
  free(data);
  return code;
}

static void receive(int bytes, int tag, MPI_Comm comm) {
  char* data = new_blank(bytes);
  MPI_Status status;
  MPI_Recv(data, bytes, MPI_BYTE, previous_rank(), tag, comm, &status);
  CHECK_STATUS(status, previous_rank(), tag, bytes);
  CHECK_PAYLOAD(data, bytes, tag);
  free(data);
}

static void advertised_size_is_enough(int bytes, int messages) {
  const int size = messages * (bytes + MPI_BSEND_OVERHEAD);
  char* memory = new_blank(size + 1);
  CHECK_OK(MPI_Buffer_attach(memory + 1, size));
  for (int tag = 0; tag < messages; ++tag) CHECK_OK(bsend(bytes, tag, MPI_COMM_WORLD));
  MPI_Barrier(MPI_COMM_WORLD);
  for (int tag = messages - 1; tag >= 0; --tag) receive(bytes, tag, MPI_COMM_WORLD);
  void* detached = NULL;
  int detached_size = 0;
  MPI_Buffer_detach(&detached, &detached_size);
  CHECK(detached == memory + 1 && detached_size == size);
  CHECK(is_blank(memory, 1) && is_blank(memory + 1 + size, GUARD_BYTES));
  free(memory);
}

// Messages of many sizes leave in any order, and their room is used again.
static void room_is_reused(void) {
  enum { HELD = 5, CAPACITY = 600 * KIB };
  Random random = random_stream(0);
  int sizes[HELD] = {0};
  int tags[HELD];
  int used = 0;
  char* memory = new_blank(CAPACITY);
  MPI_Buffer_attach(memory, CAPACITY);
  for (int tag = 0; tag < 100 + HELD; ++tag) {
    const int slot = tag < 100 ? (int)random_below(&random, HELD) : tag - 100;
    if (sizes[slot] > 0) {
      receive(sizes[slot], tags[slot], MPI_COMM_WORLD);
      MPI_Barrier(MPI_COMM_WORLD);
    }
    used -= sizes[slot];
    const int room = CAPACITY - HELD * MPI_BSEND_OVERHEAD - used;
    sizes[slot] = tag < 100 ? (int)random_below(&random, room + 1) : 0;
    tags[slot] = tag;
    used += sizes[slot];
    if (sizes[slot] > 0) CHECK_OK(bsend(sizes[slot], tag, MPI_COMM_WORLD));
  }
  CHECK(is_blank(memory + CAPACITY, GUARD_BYTES));
  detach_and_free_buffer();
}

static void mistakes(void) {
  char spare[8];
  CHECK_CLASS(bsend(1, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  MPI_Buffer_attach(malloc(LARGE + MPI_BSEND_OVERHEAD), LARGE + MPI_BSEND_OVERHEAD);
  CHECK_CLASS(MPI_Buffer_attach(spare, sizeof spare), MPI_ERR_BUFFER);
  CHECK_CLASS(bsend(2 * LARGE, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  CHECK_OK(bsend(LARGE, 1, MPI_COMM_WORLD));
  CHECK_CLASS(bsend(LARGE, 2, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  MPI_Barrier(MPI_COMM_WORLD);
  receive(LARGE, 1, MPI_COMM_WORLD);
  detach_and_free_buffer();
}

// The sender wipes its buffer as soon as `release` returns, and the receiver comes late.
static void buffer_is_free_after(void (*release)(MPI_Comm*), MPI_Comm* comm, char* memory) {
  if (world_rank() == 0) {
    CHECK_OK(bsend(LARGE, 3, *comm));
  } else {
    sleep_ms(20);
    receive(LARGE, 3, *comm);
  }
  release(comm);
  memset(memory, 0, LARGE);
}

static void detach(MPI_Comm* comm) {
  (void)comm;
  MPI_Buffer_detach(&(void*){NULL}, &(int){0});
}

#if MPI_VERSION >= 5
static void flush(MPI_Comm* comm) {
  (void)comm;
  MPI_Buffer_flush();
}
static void flush_communicator(MPI_Comm* comm) { MPI_Comm_flush_buffer(*comm); }
static void free_communicator(MPI_Comm* comm) { MPI_Comm_free(comm); }

// A flush waits for the messages before it, and for no others.
static void nonblocking_flush(void) {
  MPI_Request request;
  int done = 1;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  CHECK_OK(bsend(LARGE, 4, MPI_COMM_WORLD));
  MPI_Buffer_iflush(&request);
  CHECK_OK(bsend(LARGE, 5, MPI_COMM_WORLD));
  MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  CHECK(!done);
  MPI_Barrier(MPI_COMM_WORLD);
  receive(LARGE, 4, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  receive(LARGE, 5, MPI_COMM_WORLD);
  void* detached = NULL;
  MPI_Buffer_detach(&detached, &(int){0});
  CHECK(detached == MPI_BUFFER_AUTOMATIC);
}

static void buffer_of_a_communicator(char* memory, int size) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_attach_buffer(comm, memory, size);
  CHECK_CLASS(bsend(1, 6, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  CHECK_OK(bsend(LARGE, 6, comm));
  MPI_Request request;
  MPI_Comm_iflush_buffer(comm, &request);
  receive(LARGE, 6, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  void* detached = NULL;
  int detached_size = 0;
  MPI_Comm_detach_buffer(comm, &detached, &detached_size);
  CHECK(detached == memory && detached_size == size);
  if (world_size() == 2) {
    MPI_Comm_attach_buffer(comm, memory, size);
    buffer_is_free_after(flush_communicator, &comm, memory);
    buffer_is_free_after(free_communicator, &comm, memory);
  } else {
    MPI_Comm_free(&comm);
  }
}
#endif

int main(int argc, char** argv) {
  static char memory[LARGE + MPI_BSEND_OVERHEAD];
  MPI_Init(&argc, &argv);
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  advertised_size_is_enough(0, 3);
  advertised_size_is_enough(13, 1000);
  advertised_size_is_enough(LARGE + 1, 3);
  room_is_reused();
  mistakes();
#if MPI_VERSION >= 5
  nonblocking_flush();
  buffer_of_a_communicator(memory, sizeof memory);
#endif
  if (world_size() == 2) {
    MPI_Buffer_attach(memory, sizeof memory);
#if MPI_VERSION >= 5
    buffer_is_free_after(flush, &world, memory);
#endif
    buffer_is_free_after(detach, &world, memory);
  }

  // MPI_Finalize delivers what is still in the buffer.
  MPI_Buffer_attach(memory, sizeof memory);
  if (world_rank() == 0) CHECK_OK(bsend(LARGE, 7, MPI_COMM_WORLD));
  if (previous_rank() == 0) {
    sleep_ms(20);
    receive(LARGE, 7, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
