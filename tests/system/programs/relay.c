// relay [HABIT]: rank 0 sends rank 1 a numbered stream of messages of many sizes, far ahead of the
// receives, and all ranks meet in collectives, until there is a file `stop`. Rank 1 hands over when
// it is asked, and so does any other rank but 0.
//
// While there is a file HABIT, it misbehaves: `deaf` does not poll, `open` has a request, `unnamed`
// a communicator with no name, and `clinging` hangs in an exit handler.
#include <stdlib.h>

#include "dynamic/inter.h"
#include "rounds.h"
#include "scenarios.h"

enum { ahead = 24, most_words = 1 << 17, ballast_words = 700000 };

typedef struct {
  long round;
  long processes;
  long ballast[ballast_words];  // several pieces
} State;

static MPI_Comm ring;   // a periodic grid, with the ranks in reverse
static MPI_Comm sides;  // rank 0 against the others
static const char* habit = "";

static int has_habit(const char* name) { return !strcmp(habit, name) && access(name, F_OK) == 0; }

static void cling(void) {
  if (has_habit("clinging")) pause();
}

// A process leaves a message for its successor, unless the job has no room for one.
static int itself(void) { return getenv("SHOAL_RECV_POOL_MAX") ? MPI_PROC_NULL : 0; }

static int words_in(long number) { return 1 << number % 18; }

static void send_one(long number) {
  static long buffers[ahead + 1][most_words];
  static MPI_Request requests[ahead + 1];
  const int place = (int)(number % (ahead + 1));
  if (number > ahead) MPI_Wait(&requests[place], MPI_STATUS_IGNORE);
  for (int i = 0; i < words_in(number); ++i) buffers[place][i] = number + i;
  MPI_Isend(buffers[place], words_in(number), MPI_LONG, 1, 0, MPI_COMM_WORLD, &requests[place]);
}

static void receive_one(long number) {
  static long buffer[most_words];
  MPI_Status status;
  int words = 0;
  MPI_Recv(buffer, most_words, MPI_LONG, 0, 0, MPI_COMM_WORLD, &status);
  MPI_Get_count(&status, MPI_LONG, &words);
  CHECK_EQ(buffer[0], number);
  CHECK_EQ(words, words_in(number));
  for (int i = 0; i < words; ++i) CHECK(buffer[i] == number + i);
}

static void meet(long round) {
  int before = 0;
  int after = 0;
  MPI_Cart_shift(ring, 0, 1, &before, &after);
  long note = round + rank_in(ring);
  MPI_Sendrecv_replace(&note, 1, MPI_LONG, after, 0, before, 0, ring, MPI_STATUS_IGNORE);
  CHECK_EQ(note, round + before);
  MPI_Allreduce(&round, &note, 1, MPI_LONG, MPI_SUM, sides);
  CHECK_EQ(note, round * remote_size_of(sides));

  MPI_Comm passing;
  MPI_Comm_dup(ring, &passing);
  MPI_Barrier(passing);
  MPI_Comm_free(&passing);
}

static void hand_over_if_asked(const State* state) {
  int wanted = 0;
  if (!has_habit("deaf")) CHECK_OK(Shoal_Handover_poll(&wanted));
  if (!wanted) return;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm unnamed = MPI_COMM_NULL;
  if (has_habit("open")) MPI_Ibarrier(MPI_COMM_SELF, &request);
  if (has_habit("unnamed")) MPI_Comm_dup(MPI_COMM_SELF, &unnamed);
  MPI_Send(&state->round, 1, MPI_LONG, itself(), 0, MPI_COMM_SELF);
  CHECK(Shoal_Handover(state, sizeof *state) != MPI_SUCCESS);
  MPI_Recv(&(long){0}, 1, MPI_LONG, itself(), 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (unnamed != MPI_COMM_NULL) MPI_Comm_free(&unnamed);
}

static State* begin(void) {
  CHECK_REFUSED(Shoal_Handover(NULL, 0), MPI_ERR_OTHER, "no replacement is waiting");
  MPI_Comm part;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank(), &part);
  MPI_Cart_create(part, 1, (int[]){world_size()}, (int[]){1}, 0, &ring);
  MPI_Comm_free(&part);
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() > 0, 0, &part);
  MPI_Intercomm_create(part, 0, MPI_COMM_WORLD, world_rank() == 0, 0, &sides);
  MPI_Comm_free(&part);
  MPI_Comm_set_name(ring, "ring");
  MPI_Comm_set_name(sides, "sides");

  State* state = calloc(1, sizeof *state);
  CHECK(state);
  for (long i = 0; i < ballast_words; ++i) state->ballast[i] = i * i;
  for (long number = 0; world_rank() == 0 && number < ahead; ++number) send_one(number);
  return state;
}

static void go_on(const State* state, MPI_Count bytes) {
  CHECK_EQ(bytes, sizeof *state);
  for (long i = 0; i < ballast_words; ++i) CHECK(state->ballast[i] == i * i);
  CHECK_REFUSED(Shoal_Comm_recover("other", &ring), MPI_ERR_NAME, "'other'");
  CHECK_OK(Shoal_Comm_recover("ring", &ring));
  CHECK_OK(Shoal_Comm_recover("sides", &sides));
  long round = -1;
  MPI_Recv(&round, 1, MPI_LONG, itself(), 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  CHECK_EQ(round, itself() == 0 ? state->round : -1);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc > 1) habit = argv[1];
  int took_over = 0;
  void* given = NULL;
  MPI_Count bytes = 0;
  CHECK_OK(Shoal_Takeover(&took_over, &given, &bytes));
  if (took_over) go_on(given, bytes);
  State* state = took_over ? given : begin();
  atexit(cling);

  // Each process reads one line, if it has standard input.
  char line[32] = "";
  for (char* end = line; end < line + sizeof line - 1 && read(0, end, 1) == 1 && *end != '\n';)
    ++end;
  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  MPI_Get_processor_name(host, &length);
  printf("process %ld of rank %d on %s: %.*s\n", state->processes++, world_rank(), host,
         (int)strcspn(line, "\n"), line);
  fflush(stdout);

  while (another_round(state->round)) {
    if (world_rank() == 0) send_one(state->round + ahead);
    if (world_rank() == 1) receive_one(state->round);
    meet(state->round++);
    if (world_rank() > 0) hand_over_if_asked(state);
  }
  for (long i = 0; world_rank() == 1 && i < ahead; ++i) receive_one(state->round + i);
  report_right(state->round);
  free(state);
  return MPI_Finalize();
}
