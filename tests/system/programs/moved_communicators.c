// What a move means for communicators: who must move together, and which plan collectives follow.
#include "scenarios.h"

static MPI_Comm split_by_host(void) {
  MPI_Comm comm;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
  return comm;
}

// Each rank's expected set of members, with a bit for each rank of the world.
static void check_members(MPI_Comm comm, const int* expected) {
  int members = 1 << world_rank();
  MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_BOR, comm);
  CHECK_EQ(members, expected[world_rank()]);
}

static void check_first_two_are_tied(void) {
  ON_FIRST(CHECK_REFUSED(Shoal_Move(1, "c"), MPI_ERR_UNSUPPORTED_OPERATION,
                         "rank 1 has an MPI_COMM_TYPE_SHARED communicator with rank 0"));
}

// This and the next two begin with ranks 0 and 1 on the host a, and rank 2 on b.
static void companions(void) {
  MPI_Comm shared = split_by_host();
  check_first_two_are_tied();
  ON_FIRST(CHECK_OK(Shoal_Move(2, "c")));

  MPI_Comm copy;
  MPI_Comm_dup(shared, &copy);
  MPI_Comm_free(&shared);
  check_first_two_are_tied();

  // Neither an intercommunicator nor a pending request keeps the tie.
  MPI_Comm inter;
  MPI_Request barrier;
  MPI_Intercomm_create(copy, 0, MPI_COMM_WORLD, world_rank() == 2 ? 0 : 2, 0, &inter);
  MPI_Barrier_init(copy, MPI_INFO_NULL, &barrier);
  MPI_Comm_free(&copy);
  ON_FIRST(CHECK_OK(Shoal_Move(1, "c")));
  shared = split_by_host();
  check_members(shared, (int[]){1, 6, 6});
  MPI_Request_free(&barrier);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&shared);
}

static void freed_by_the_setting(void) {
  MPI_Comm shared = split_by_host();
  ON_FIRST(CHECK_OK(Shoal_Move(1, "c")));
  check_members(shared, (int[]){3, 3, 4});
  MPI_Comm_free(&shared);
}

// Ranks 0 and 1 have had the time of a whole move to name their host when rank 1 leaves it.
static void moved_during_the_split(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 2) {
    CHECK_OK(Shoal_Move(2, "c"));
    CHECK_OK(Shoal_Move(1, "c"));
  }
  MPI_Comm shared = split_by_host();
  check_members(shared, (int[]){1, 6, 6});
  MPI_Comm_free(&shared);
}

// In a small broadcast from rank 0, rank 5 hears from the root if the plan is crowded, and else
// from rank 4. Rank 6 is the other group of the intercommunicator.
enum { relay = 4, watcher = 5, outsider = 6 };

typedef struct {
  MPI_Comm comm;
  int root;
  int persistent;
  MPI_Request request;
  int value;
} Broadcast;

static void start(Broadcast* broadcast) {
  const int is_root = broadcast->root == MPI_ROOT || world_rank() == 0;
  broadcast->value = is_root ? 42 : 0;
  if (broadcast->persistent) {
    MPI_Start(&broadcast->request);
  } else {
    MPI_Ibcast(&broadcast->value, 1, MPI_INT, broadcast->root, broadcast->comm,
               &broadcast->request);
  }
}

static void start_but_for_the_relay(Broadcast* broadcast) {
  if (world_rank() != relay) start(broadcast);
}

// Rank 0's word to the watcher cannot overtake its part of the broadcast.
static void finish_and_check(Broadcast* broadcast, int crowded) {
  const int rank = world_rank();
  if (rank == watcher) {
    int done = 0;
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Test(&broadcast->request, &done, MPI_STATUS_IGNORE);
    CHECK_EQ(done, crowded);
    MPI_Send(NULL, 0, MPI_INT, relay, 0, MPI_COMM_WORLD);
  } else if (rank == relay) {
    MPI_Recv(NULL, 0, MPI_INT, watcher, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    start(broadcast);
  }
  MPI_Wait(&broadcast->request, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Send(NULL, 0, MPI_INT, watcher, 0, MPI_COMM_WORLD);
  CHECK_EQ(broadcast->value, 42);
}

// Operations run in order, so the plans are adopted when the notice has been given.
static void move_and_replan(const char* host) {
  CHECK_OK(Shoal_Move(1, host));
  CHECK_OK(Shoal_Notify(0, NULL, 0));
}

// Seven ranks begin on the hosts a to g, which have one core each.
static void plans(void) {
  enum { kinds = 3 };
  const int outside = world_rank() == outsider;
  Broadcast broadcasts[kinds] = {{.root = 0}, {.persistent = 1}, {.root = outside ? MPI_ROOT : 0}};
  MPI_Comm side;
  MPI_Comm_dup(MPI_COMM_WORLD, &broadcasts[0].comm);
  MPI_Bcast_init(&broadcasts[1].value, 1, MPI_INT, 0, broadcasts[0].comm, MPI_INFO_NULL,
                 &broadcasts[1].request);
  MPI_Comm_split(MPI_COMM_WORLD, outside, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, outside ? 0 : outsider, 0, &broadcasts[2].comm);

  for (int crowded = 0; crowded < 2; ++crowded) {
    // A collective that some have started keeps the old plan, on the relay too.
    for (int kind = 0; kind < kinds; ++kind) start_but_for_the_relay(&broadcasts[kind]);
    ON_FIRST(move_and_replan(crowded ? "b" : "a"));
    for (int kind = 0; kind < kinds; ++kind) {
      finish_and_check(&broadcasts[kind], crowded);
      start_but_for_the_relay(&broadcasts[kind]);
      finish_and_check(&broadcasts[kind], !crowded);
    }
  }
  MPI_Request_free(&broadcasts[1].request);
  MPI_Comm_free(&broadcasts[2].comm);
  MPI_Comm_free(&broadcasts[0].comm);
  MPI_Comm_free(&side);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  return play_scenario(argv[1],
                       (const Scenario[]){{"companions", companions},
                                          {"freed_by_the_setting", freed_by_the_setting},
                                          {"moved_during_the_split", moved_during_the_split},
                                          {"plans", plans},
                                          {0}});
}
