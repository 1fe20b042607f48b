// Three ranks bring themselves into an awkward state, print "rank R stands", and stay in it until
// the file `stop` appears. They then finish everything and check it.
//
// - Each rank holds unmatched messages from both others: five eager ones, and one only announced.
// - Ranks 0 and 1 are within an MPI_Iallreduce and, blocked, an MPI_Alltoall. Rank 2 has joined
//   neither.
// - When the file `send` appears, rank 0 sends MEBIBYTES to rank 1, which prints "arriving" at the
//   first bytes. On a notice with the tag 7, rank 1 prints how much of it is in its buffer.
#include <shoal.h>
#include <stdlib.h>

#include "rounds.h"

enum { ranks = 3, eager = 5, large_tag = 100, addends = 50000 };
static const int unmatched_words[eager + 1] = {0, 1, 100, 1000, 3000, 100000};

static volatile uint64_t* large;
static int large_words;

// Never 0.
static uint64_t word_of(int from, int tag, int place) {
  return ((uint64_t)(from + 1) << 48 ^ (uint64_t)tag << 32 ^ (uint64_t)place) * 0x9e3779b97f4a7c15;
}

static uint64_t* new_message(int from, int tag, int words) {
  uint64_t* message = calloc(words + 1, sizeof *message);
  CHECK(message);
  for (int i = 0; from >= 0 && i < words; ++i) message[i] = word_of(from, tag, i);
  return message;
}

static void check_message(const uint64_t* message, int from, int tag, int words) {
  for (int i = 0; i < words; ++i) {
    CHECK_MSG(message[i] == word_of(from, tag, i), "word %d of tag %d from %d", i, tag, from);
  }
}

static void say(const char* words) {
  printf("rank %d %s\n", world_rank(), words);
  fflush(stdout);
}

static void await_file(const char* name) {
  while (access(name, F_OK) != 0) usleep(5000);
}

static void print_arrived(const void* data, int bytes, void* context) {
  (void)data, (void)bytes, (void)context;
  int arrived = 0;
  for (int i = 0; i < large_words; ++i) arrived += large[i] != 0;
  printf("arrived %d of %d\n", arrived, large_words);
  fflush(stdout);
}

static void receive_unmatched(int from) {
  for (int tag = 0; tag <= eager; ++tag) {
    uint64_t* message = new_message(-1, 0, unmatched_words[tag]);
    MPI_Status status;
    MPI_Recv(message, unmatched_words[tag], MPI_UINT64_T, from, MPI_ANY_TAG, MPI_COMM_WORLD,
             &status);
    CHECK_EQ(status.MPI_TAG, tag);
    check_message(message, from, tag, unmatched_words[tag]);
    free(message);
  }
}

static MPI_Request start_large(int rank) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    await_file("send");
    MPI_Isend((void*)large, large_words, MPI_UINT64_T, 1, large_tag, MPI_COMM_WORLD, &request);
  } else if (rank == 1) {
    MPI_Irecv((void*)large, large_words, MPI_UINT64_T, 0, large_tag, MPI_COMM_WORLD, &request);
    while (large[0] == 0) usleep(1000);
    say("sees it arriving");
  }
  return request;
}

static void do_collectives(int rank) {
  static long sums[addends];
  for (int i = 0; i < addends; ++i) sums[i] = (long)i << 8 * rank;
  MPI_Request sum;
  int blocks[ranks] = {10 * rank, 10 * rank + 1, 10 * rank + 2};
  if (rank == 2) say("stands");
  if (rank == 2) await_file("stop");
  MPI_Iallreduce(MPI_IN_PLACE, sums, addends, MPI_LONG, MPI_SUM, MPI_COMM_WORLD, &sum);
  if (rank != 2) say("stands");
  MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, blocks, 1, MPI_INT, MPI_COMM_WORLD);
  MPI_Wait(&sum, MPI_STATUS_IGNORE);
  for (int i = 0; i < ranks; ++i) CHECK_EQ(blocks[i], 10 * i + rank);
  for (int i = 0; i < addends; ++i) CHECK_EQ(sums[i], i * 0x10101L);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  CHECK(argc == 2 && world_size() == ranks);
  const int rank = world_rank();
  large_words = rank == 2 ? 0 : (int)strtol(argv[1], NULL, 10) << 17;
  large = new_message(rank == 0 ? 0 : -1, large_tag, large_words);
  if (rank == 1) Shoal_On_notice(7, print_arrived, NULL);

  uint64_t* messages[eager + 1];
  MPI_Request requests[2 * (eager + 1) + 1];
  MPI_Request* request = requests;
  for (int tag = 0; tag <= eager; ++tag) {
    messages[tag] = new_message(rank, tag, unmatched_words[tag]);
    for (int distance = 1; distance < ranks; ++distance) {
      MPI_Isend(messages[tag], unmatched_words[tag], MPI_UINT64_T, (rank + distance) % ranks, tag,
                MPI_COMM_WORLD, request++);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  say("is ready");
  *request++ = start_large(rank);
  do_collectives(rank);

  for (int distance = 1; distance < ranks; ++distance) receive_unmatched((rank + distance) % ranks);
  MPI_Waitall((int)(request - requests), requests, MPI_STATUSES_IGNORE);
  check_message((const uint64_t*)large, 0, large_tag, large_words);
  for (int tag = 0; tag <= eager; ++tag) free(messages[tag]);
  report_right(1);
  MPI_Finalize();
  return 0;
}
