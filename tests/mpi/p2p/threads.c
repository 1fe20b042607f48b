// MPI_THREAD_MULTIPLE: threads that block in MPI hold no other thread up, and are woken by them.
// ranks: 1 2
// env: SHOAL_RECV_POOL_MAX=0
#include <pthread.h>
#include <stdatomic.h>

#include "payload.h"

enum { THREADS = 4, ROUNDS = 100 };

static void in_threads(void* (*work)(void*)) {
  pthread_t threads[THREADS];
  int numbers[THREADS];
  for (int i = 0; i < THREADS; ++i) {
    numbers[i] = i;
    CHECK_EQ(pthread_create(&threads[i], NULL, work, &numbers[i]), 0);
  }
  for (int i = 0; i < THREADS; ++i) pthread_join(threads[i], NULL);
  MPI_Barrier(MPI_COMM_WORLD);
}

static int bytes_in_round(int round) { return round % 10 == 9 ? 200000 : round * round; }

// Even threads send, and odd ones receive, all with blocking calls.
static void* blocking_pairs(void* argument) {
  const int thread = *(int*)argument;
  for (int round = 0; round < ROUNDS; ++round) {
    const int bytes = bytes_in_round(round);
    char* data = thread % 2 ? new_blank(bytes) : new_filled(bytes, round);
    if (thread % 2) {
      MPI_Recv(data, bytes, MPI_BYTE, previous_rank(), thread / 2, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
      CHECK_PAYLOAD(data, bytes, round);
    } else {
      (round % 3 ? MPI_Send : MPI_Ssend)(data, bytes, MPI_BYTE, next_rank(), thread / 2,
                                         MPI_COMM_WORLD);
    }
    free(data);
  }
  return NULL;
}

static atomic_int times_received[THREADS * ROUNDS];

// Any thread may get any message, and each is got once.
static void* competing_matched_probes(void* argument) {
  const int thread = *(int*)argument;
  for (int round = 0; round < ROUNDS; ++round) {
    const int tag = thread * ROUNDS + round;
    char* out = new_filled(bytes_in_round(round), tag);
    MPI_Request requests[2];
    MPI_Isend(out, bytes_in_round(round), MPI_BYTE, next_rank(), tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Message message;
    MPI_Status status;
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status);
    const int bytes = count_of(&status, MPI_BYTE);
    char* in = new_blank(bytes);
    MPI_Imrecv(in, bytes, MPI_BYTE, &message, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_PAYLOAD(in, bytes, status.MPI_TAG);
    CHECK_EQ(atomic_fetch_add(&times_received[status.MPI_TAG], 1), 0);
    free(in);
    free(out);
  }
  return NULL;
}

static int query(void* state, MPI_Status* status) {
  status->MPI_TAG = *(int*)state;
  return MPI_SUCCESS;
}
static int free_nothing(void* state) { return state ? MPI_SUCCESS : MPI_ERR_ARG; }
static int cancel_nothing(void* state, int complete) { return complete ? free_nothing(state) : 0; }

static MPI_Request generalized;
static MPI_Request doomed;
static atomic_int waits_ended;

// The caller stays outside MPI, so that only the call that it has just made can wake the sleeper.
static void await_waits_ended(int count) {
  while (atomic_load(&waits_ended) < count) sleep_ms(1);
  sleep_ms(40);
}

// Three threads fall asleep in MPI, and the fourth ends each wait with no help from another rank.
static void* wake_sleepers(void* argument) {
  MPI_Status status;
  MPI_Request request;
  switch (*(int*)argument) {
    case 0:
      request = generalized;
      MPI_Wait(&request, &status);
      CHECK_EQ(status.MPI_TAG, 77);
      break;
    case 1:
      request = doomed;
      MPI_Wait(&request, &status);
      CHECK(was_cancelled(&status));
      break;
    case 2:
      MPI_Probe(0, 1, MPI_COMM_SELF, &status);
      MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_SELF, &status);
      atomic_fetch_add(&waits_ended, 1);
      MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_SELF, &status);
      break;
    default:
      await_waits_ended(0);
      MPI_Ssend(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_SELF);
      await_waits_ended(1);
      MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_SELF);
      await_waits_ended(2);
      MPI_Cancel(&doomed);
      await_waits_ended(3);
      MPI_Grequest_complete(generalized);
  }
  atomic_fetch_add(&waits_ended, 1);
  return NULL;
}

int main(int argc, char** argv) {
  int provided = MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
  in_threads(blocking_pairs);
  in_threads(competing_matched_probes);

  int tag = 77;
  MPI_Grequest_start(query, free_nothing, cancel_nothing, &tag, &generalized);
  MPI_Irecv(NULL, 0, MPI_BYTE, 0, 2, MPI_COMM_SELF, &doomed);
  in_threads(wake_sleepers);
  MPI_Finalize();
}
