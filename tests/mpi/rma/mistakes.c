// What a window refuses, whose handler hears of it, and what the window says of itself.
#include "windows.h"

static int heard = 0;
static void count_errors(MPI_Win* win, int* code, ...) { heard += *win != MPI_WIN_NULL && *code; }

static void bad_windows(void) {
  MPI_Win win;
  void* base = NULL;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK_CLASS(MPI_Win_create(&win, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_SIZE);
  CHECK_CLASS(MPI_Win_create(&win, 1, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_DISP);
  const MPI_Aint bytes = world_rank() == 1 ? (MPI_Aint)1 << 60 : 8;
  CHECK_CLASS(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
              MPI_ERR_NO_MEM);
  CHECK(win == MPI_WIN_NULL);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void bad_calls(Window* window) {
  MPI_Win win = window->win;
  long values[5] = {0};
  const int other = (world_rank() + 1) % world_size();
  const MPI_Aint at = place_of(window, other, 0);
  CHECK_CLASS(MPI_Put(values, 1, MPI_LONG, other, at, 1, MPI_LONG, win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_unlock(other, win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_flush(other, win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_lock(7, other, 0, win), MPI_ERR_LOCKTYPE);
  CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, other, 1 << 20, win), MPI_ERR_ASSERT);
  CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, world_size(), 0, win), MPI_ERR_RANK);

  CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, other, 0, win));
  CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, other, 0, win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_free(&window->win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Put(values, 2, MPI_LONG, other, at, 1, MPI_LONG, win), MPI_ERR_TRUNCATE);
  CHECK_CLASS(MPI_Accumulate(values, 1, MPI_DOUBLE, other, at, 1, MPI_DOUBLE, MPI_BAND, win),
              MPI_ERR_OP);
  CHECK_CLASS(MPI_Compare_and_swap(values, values, values, MPI_DOUBLE, other, at, win),
              MPI_ERR_TYPE);
  // Only the target knows the memory of a dynamic window.
  for (int writes = 0; writes < 2; ++writes) {
    int code = writes ? MPI_Put(values, 5, MPI_LONG, other, at, 5, MPI_LONG, win)
                      : MPI_Get(values, 5, MPI_LONG, other, at, 5, MPI_LONG, win);
    if (window->flavor == DYNAMIC) code = MPI_Win_flush(other, win);
    CHECK_CLASS(code, MPI_ERR_RMA_RANGE);
  }
  CHECK_OK(MPI_Win_unlock(other, win));
  CHECK_CLASS(MPI_Win_attach(win, window->cells + 1, 8),
              window->flavor == DYNAMIC ? MPI_ERR_RMA_ATTACH : MPI_ERR_RMA_FLAVOR);
}

static int count_deletion(MPI_Win win, int key, void* value, void* state) {
  (void)win, (void)key, (void)state;
  return ++*(int*)value, MPI_SUCCESS;
}

static void* attribute(MPI_Win win, int key) {
  void* value = NULL;
  int found = 0;
  MPI_Win_get_attr(win, key, &value, &found);
  CHECK(found);
  return value;
}

static void queries(const Window* window) {
  const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC};
  const int is_dynamic = window->flavor == DYNAMIC;
  CHECK_EQ(*(int*)attribute(window->win, MPI_WIN_CREATE_FLAVOR), flavors[window->flavor]);
  CHECK_EQ(*(int*)attribute(window->win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
  CHECK_EQ(*(int*)attribute(window->win, MPI_WIN_DISP_UNIT), is_dynamic ? 1 : sizeof(long));
  CHECK_EQ(*(MPI_Aint*)attribute(window->win, MPI_WIN_SIZE), is_dynamic ? 0 : 4 * sizeof(long));
  CHECK(attribute(window->win, MPI_WIN_BASE) == (is_dynamic ? MPI_BOTTOM : window->cells));
  char name[MPI_MAX_OBJECT_NAME];
  int length = 0;
  MPI_Win_set_name(window->win, "view");
  MPI_Win_get_name(window->win, name, &length);
  CHECK_STR(name, "view");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bad_windows();
  MPI_Errhandler handler;
  MPI_Win_create_errhandler(count_errors, &handler);
  int key = 0, deletions = 0;
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
  for (int flavor = 0; flavor < FLAVORS; ++flavor) {
    Window window = open_window(flavor, 4);
    MPI_Win_set_errhandler(window.win, handler);
    MPI_Win_set_attr(window.win, key, &deletions);
    bad_calls(&window);
    queries(&window);
    CHECK_EQ(deletions, flavor);
    close_window(&window);
  }
  CHECK_EQ(deletions, FLAVORS);
  CHECK_EQ(heard, 17 * FLAVORS);
  MPI_Win_free_keyval(&key);
  MPI_Errhandler_free(&handler);
  MPI_Finalize();
}
