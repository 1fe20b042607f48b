// Until the file `stop` appears, rank 1 computes outside MPI, and the ranks from 2 on send numbered
// messages to rank 0 as fast as they can. The file `counters` has 8 bytes for each rank: the
// messages that rank 0 has received, the laps of rank 1, and the sends that each other has
// completed. Each rank prints "rank R notice TEXT" for a notice with the tag 7.
#include <fcntl.h>
#include <shoal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "rounds.h"

enum { ranks_max = 16, words = 4096, more_tag = 0, last_tag = 1 };

static int rank;

static void print_notice(const void* data, int bytes, void* context) {
  (void)context;
  printf("rank %d notice %.*s\n", rank, bytes, (const char*)data);
  fflush(stdout);
}

static atomic_long* map_counter(void) {
  const size_t bytes = world_size() * sizeof(atomic_long);
  const int file = open("counters", O_RDWR | O_CREAT, 0644);
  CHECK(file >= 0 && ftruncate(file, (off_t)bytes) == 0);
  atomic_long* counters = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(counters != MAP_FAILED);
  close(file);
  return &counters[rank];
}

static int stopped(void) { return access("stop", F_OK) == 0; }

static void send_all(atomic_long* sent) {
  for (int tag = more_tag; tag == more_tag; ++*sent) {
    long message[words];
    for (int i = 0; i < words; ++i) message[i] = *sent + i;
    tag = stopped() ? last_tag : more_tag;
    MPI_Send(message, words, MPI_LONG, 0, tag, MPI_COMM_WORLD);
  }
}

// A receive for each sender, so that one whose message waits for credit holds up no other.
static void receive_all(atomic_long* received) {
  static long messages[ranks_max][words], expected[ranks_max];
  MPI_Request requests[ranks_max];
  const int senders = world_size() - 2;
  for (int i = 0; i < senders; ++i) {
    MPI_Recv_init(messages[i], words, MPI_LONG, i + 2, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[i]);
  }
  MPI_Startall(senders, requests);
  for (int active = senders; active > 0; ++*received) {
    int sender = 0;
    MPI_Status status;
    MPI_Waitany(senders, requests, &sender, &status);
    for (int i = 0; i < words; ++i) CHECK_EQ(messages[sender][i], expected[sender] + i);
    ++expected[sender];
    if (status.MPI_TAG == more_tag) {
      MPI_Start(&requests[sender]);
    } else {
      MPI_Request_free(&requests[sender]);
      --active;
    }
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  CHECK(world_size() <= ranks_max);
  rank = world_rank();
  Shoal_On_notice(7, print_notice, NULL);
  atomic_long* counter = map_counter();
  MPI_Barrier(MPI_COMM_WORLD);
  printf("rank %d is ready\n", rank);
  fflush(stdout);
  if (rank == 0) receive_all(counter);
  while (rank == 1 && !stopped()) ++*counter;
  if (rank > 1) send_all(counter);
  report_right(*counter);
  MPI_Finalize();
  return 0;
}
