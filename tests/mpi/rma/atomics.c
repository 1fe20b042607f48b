// Locks exclude, accumulations are atomic and ordered, and a target that computes still serves.
// Under detaching, origins keep changing between loads and stores and messages.
// ranks: 2 5
#include <pthread.h>

#include "windows.h"

enum { ROUNDS = 150, THREADS = 3 };
enum { LOCKED, COPY, TICKETS, SWAPPED, FLAG, ORDERED, CELLS = ORDERED + 16 };

static long read_cell(const Window* window, int rank, int cell) {
  long value = -1;
  MPI_Fetch_and_op(NULL, &value, MPI_LONG, rank, place_of(window, rank, cell), MPI_NO_OP,
                   window->win);
  MPI_Win_flush(rank, window->win);
  return value;
}

// A writer raises two cells in two steps, so a reader who got in between would see them differ.
static void locks_exclude(const Window* window) {
  for (int round = 0; round < ROUNDS; ++round) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
    const long raised = read_cell(window, 0, LOCKED) + 1;
    MPI_Put(&raised, 1, MPI_LONG, 0, place_of(window, 0, LOCKED), 1, MPI_LONG, window->win);
    MPI_Win_flush(0, window->win);
    MPI_Put(&raised, 1, MPI_LONG, 0, place_of(window, 0, COPY), 1, MPI_LONG, window->win);
    MPI_Win_unlock(0, window->win);

    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
    CHECK_EQ(read_cell(window, 0, LOCKED), read_cell(window, 0, COPY));
    MPI_Win_unlock(0, window->win);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) CHECK_EQ(window->cells[LOCKED], ROUNDS * world_size());
}

typedef struct {
  const Window* window;
  long sum;
} Taker;

static void* take_tickets(void* argument) {
  Taker* taker = argument;
  const Window* window = taker->window;
  const long one = 1;
  for (int round = 0; round < ROUNDS; ++round) {
    long ticket = -1;
    MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 1, place_of(window, 1, TICKETS), MPI_SUM,
                     window->win);
    MPI_Win_flush(1, window->win);
    taker->sum += ticket;
  }
  return NULL;
}

static void each_ticket_is_given_once(const Window* window) {
  pthread_t threads[THREADS];
  Taker takers[THREADS];
  long sum = 0;
  for (int i = 0; i < THREADS; ++i) {
    takers[i] = (Taker){window, 0};
    pthread_create(&threads[i], NULL, take_tickets, &takers[i]);
  }
  for (int i = 0; i < THREADS; ++i) {
    pthread_join(threads[i], NULL);
    sum += takers[i].sum;
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  const long tickets = (long)ROUNDS * THREADS * world_size();
  CHECK_EQ(sum, tickets * (tickets - 1) / 2);
}

static void swaps_lose_nothing(const Window* window) {
  for (long done = 0, guess = 0; done < ROUNDS / 5;) {
    const long raised = guess + 1;
    long found = -1;
    MPI_Compare_and_swap(&raised, &guess, &found, MPI_LONG, 0, place_of(window, 0, SWAPPED),
                         window->win);
    MPI_Win_flush(0, window->win);
    done += found == guess;
    guess = found;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_EQ(read_cell(window, 0, SWAPPED), ROUNDS / 5 * world_size());
}

static void accumulations_keep_their_order(const Window* window) {
  const MPI_Aint at = place_of(window, 0, ORDERED + world_rank());
  static long values[10 * ROUNDS], before[10 * ROUNDS];
  for (int i = 0; i < 10 * ROUNDS; ++i) {
    values[i] = i + 1;
    before[i] = i;
    i % 3 ? MPI_Accumulate(&values[i], 1, MPI_LONG, 0, at, 1, MPI_LONG, MPI_REPLACE, window->win)
          : MPI_Fetch_and_op(&values[i], &before[i], MPI_LONG, 0, at, MPI_REPLACE, window->win);
  }
  MPI_Win_flush_local_all(window->win);
  for (int i = 0; i < 10 * ROUNDS; ++i) CHECK_EQ(before[i], i);
}

// Rank 0 makes no call until the last rank's whole epoch has ended.
static void a_computing_target_serves(const Window* window) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) {
    while (__atomic_load_n(&window->cells[FLAG], __ATOMIC_ACQUIRE) != 2) continue;
  }
  for (long value = 1; value <= 2 && world_rank() == world_size() - 1; ++value) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
    MPI_Put(&value, 1, MPI_LONG, 0, place_of(window, 0, FLAG), 1, MPI_LONG, window->win);
    MPI_Win_unlock(0, window->win);
  }
}

// The pair has a hole, and there are more of them than one message takes.
static void pairs_are_whole(void) {
  enum { PAIRS = 9000 };
  static struct {
    short value;
    int rank;
  } own[PAIRS], best[PAIRS];
  for (int i = 0; i < PAIRS; ++i) {
    own[i].value = (short)(1 + (i + world_rank()) % world_size());
    own[i].rank = world_rank();
  }
  MPI_Win win;
  MPI_Win_create(best, sizeof best, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_fence(0, win);
  MPI_Accumulate(own, PAIRS, MPI_SHORT_INT, 0, 0, PAIRS, MPI_SHORT_INT, MPI_MAXLOC, win);
  MPI_Win_fence(0, win);
  for (int i = 0; i < PAIRS && world_rank() == 0; ++i) {
    CHECK_EQ(best[i].value, world_size());
    CHECK_EQ(best[i].rank, world_size() - 1 - i % world_size());
  }
  MPI_Win_free(&win);
}

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  for (int flavor = 0; flavor < FLAVORS; ++flavor) {
    Window window = open_window(flavor, CELLS);
    locks_exclude(&window);
    MPI_Win_lock_all(0, window.win);
    each_ticket_is_given_once(&window);
    swaps_lose_nothing(&window);
    accumulations_keep_their_order(&window);
    MPI_Win_unlock_all(window.win);
    a_computing_target_serves(&window);
    close_window(&window);
  }
  pairs_are_whole();
  MPI_Finalize();
}
