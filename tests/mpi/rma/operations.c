// Random operations of every kind, size and layout, in every kind of epoch and window. Each origin
// has a region of its own at each target, and keeps a model of it.
// ranks: 1 2 4
// env: SHOAL_RECV_POOL_MAX=0
#include <string.h>

#include "windows.h"

enum { REGION = 40000, EPOCHS = 6 };
enum { FENCE, POST, LOCK, LOCK_ALL, MODES };
enum { PUT, GET, ADD, FETCH_AND_ADD, SWAP, KINDS };

// `count` cells, in blocks with gaps. The type is for one of it, unless there are no gaps.
typedef struct {
  int count, block, gap;
  MPI_Datatype type;
  int type_count;
} Layout;

static int cell_of(const Layout* layout, int index) {
  return index / layout->block * (layout->block + layout->gap) + index % layout->block;
}

static Layout random_layout(Random* random, int count) {
  Layout layout = {count, 1 + (int)random_below(random, 4), 0, MPI_LONG, count};
  const int form = (int)random_below(random, 3);
  if (form == 0) return layout;
  layout.gap = 1;
  layout.type_count = 1;
  const int blocks = count / layout.block;
  if (form == 1) {
    MPI_Type_vector(blocks, layout.block, layout.block + 1, MPI_LONG, &layout.type);
  } else {
    // Lengths that differ keep the runs from being one stride.
    int* lengths = calloc(2 * blocks + 1, sizeof(int));
    int* places = calloc(2 * blocks + 1, sizeof(int));
    int parts = 0;
    for (int block = 0; block < blocks; ++block) {
      const int head = block % 2 && layout.block > 1 ? 1 : layout.block;
      places[parts] = cell_of(&layout, block * layout.block);
      lengths[parts++] = head;
      places[parts] = places[parts - 1] + head;
      lengths[parts++] = layout.block - head;
    }
    MPI_Type_indexed(parts, lengths, places, MPI_LONG, &layout.type);
    free(lengths);
    free(places);
  }
  MPI_Type_commit(&layout.type);
  return layout;
}

static void free_type(Layout* layout) {
  if (layout->gap) MPI_Type_free(&layout->type);
}

// One operation, and what it must have fetched once its epoch is over.
typedef struct {
  Layout own;
  long operand[REGION], result[REGION], expected[REGION];
  int fetches;
  MPI_Request request;
} Operation;

static void issue(Operation* it, Random* random, const Window* window, int target, long* model,
                  int with_request) {
  const int kind = (int)random_below(random, KINDS);
  const int sizes[] = {0, 1, 50, REGION / 2 / 12};
  const int count = 12 * (int)random_below(random, sizes[random_below(random, 4)] + 1);
  Layout there = random_layout(random, count);
  it->own = random_layout(random, count);
  it->fetches = kind == GET || kind >= FETCH_AND_ADD;
  const int start = (int)random_below(random, REGION - 2 * count + 1);
  for (int i = 0; i < count; ++i) {
    long* cell = &model[start + cell_of(&there, i)];
    const long operand = it->operand[cell_of(&it->own, i)] = (long)random_below(random, 1 << 30);
    it->expected[i] = *cell;
    if (kind != GET) *cell = operand + (kind == ADD || kind == FETCH_AND_ADD ? *cell : 0);
  }

  const MPI_Aint at = place_of(window, target, (MPI_Aint)world_rank() * REGION + start);
  MPI_Op op = kind == SWAP ? MPI_REPLACE : MPI_SUM;
#define OWN(buffer) buffer, it->own.type_count, it->own.type
#define THERE target, at, there.type_count, there.type
  MPI_Win win = window->win;
  MPI_Request* request = &it->request;
  *request = MPI_REQUEST_NULL;
  if (kind == PUT) {
    with_request ? MPI_Rput(OWN(it->operand), THERE, win, request)
                 : MPI_Put(OWN(it->operand), THERE, win);
  } else if (kind == GET) {
    with_request ? MPI_Rget(OWN(it->result), THERE, win, request)
                 : MPI_Get(OWN(it->result), THERE, win);
  } else if (kind == ADD) {
    with_request ? MPI_Raccumulate(OWN(it->operand), THERE, op, win, request)
                 : MPI_Accumulate(OWN(it->operand), THERE, op, win);
  } else {
    with_request ? MPI_Rget_accumulate(OWN(it->operand), OWN(it->result), THERE, op, win, request)
                 : MPI_Get_accumulate(OWN(it->operand), OWN(it->result), THERE, op, win);
  }
  free_type(&there);
  free_type(&it->own);
}

static void check_fetched(const Operation* it) {
  for (int i = 0; it->fetches && i < it->own.count; ++i) {
    CHECK_EQ(it->result[cell_of(&it->own, i)], it->expected[i]);
  }
}

static void run_epoch(int mode, Random* random, const Window* window, Operation* operations,
                      long* models) {
  MPI_Group all;
  MPI_Win_get_group(window->win, &all);
  if (mode == FENCE) MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
  if (mode == POST) MPI_Win_post(all, 0, window->win);
  if (mode == POST) MPI_Win_start(all, 0, window->win);
  if (mode == LOCK_ALL) MPI_Win_lock_all(0, window->win);
  for (int target = 0; target < world_size(); ++target) {
    Operation* it = &operations[target];
    if (mode == LOCK) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window->win);
    const int with_request = mode >= LOCK && random_below(random, 2);
    issue(it, random, window, target, &models[target * REGION], with_request);
    if (with_request) {
      MPI_Wait(&it->request, MPI_STATUS_IGNORE);
      check_fetched(it);
      memset(it->operand, 0, sizeof it->operand);
    }
    if (mode == LOCK) MPI_Win_unlock(target, window->win);
  }
  if (mode == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
  if (mode == POST) MPI_Win_complete(window->win);
  if (mode == POST) MPI_Win_wait(window->win);
  if (mode == LOCK_ALL) MPI_Win_unlock_all(window->win);
  for (int target = 0; target < world_size(); ++target) check_fetched(&operations[target]);
  MPI_Group_free(&all);
  // Locks and the other epochs must not overlap.
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int cells = world_size() * REGION;
  Random random = random_stream(world_rank());
  Operation* operations = calloc(world_size(), sizeof *operations);
  long* models = calloc(cells, sizeof(long));
  long* expected = calloc(cells, sizeof(long));
  for (int flavor = 0; flavor < FLAVORS; ++flavor) {
    Window window = open_window(flavor, cells);
    memset(models, 0, cells * sizeof(long));
    for (int epoch = 0; epoch < EPOCHS * MODES; ++epoch) {
      run_epoch(epoch % MODES, &random, &window, operations, models);
    }
    MPI_Alltoall(models, REGION, MPI_LONG, expected, REGION, MPI_LONG, MPI_COMM_WORLD);
    for (int cell = 0; cell < cells; ++cell) CHECK_EQ(window.cells[cell], expected[cell]);
    close_window(&window);
  }
  free(operations);
  free(models);
  free(expected);
  MPI_Finalize();
}
