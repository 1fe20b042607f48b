// A window of each flavor that every rank can make, behind one face.
#pragma once

#include <stdlib.h>

#include "check.h"

enum { CREATED, ALLOCATED, DYNAMIC, FLAVORS };

typedef struct {
  MPI_Win win;
  int flavor;
  long* cells;
  MPI_Aint* bases;  // by rank, in a dynamic window
} Window;

// Its cells are zero, and every rank has seen to that when this returns.
static inline Window open_window(int flavor, MPI_Aint cells) {
  Window made = {.flavor = flavor};
  const MPI_Aint bytes = cells * (MPI_Aint)sizeof(long);
  if (flavor == ALLOCATED) {
    MPI_Win_allocate(bytes, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &made.cells, &made.win);
    for (MPI_Aint i = 0; i < cells; ++i) made.cells[i] = 0;
  } else {
    made.cells = calloc(cells, sizeof(long));
  }
  if (flavor == CREATED) {
    MPI_Win_create(made.cells, bytes, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &made.win);
  } else if (flavor == DYNAMIC) {
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &made.win);
    MPI_Win_attach(made.win, made.cells, bytes);
    made.bases = calloc(world_size(), sizeof(MPI_Aint));
    MPI_Get_address(made.cells, &made.bases[world_rank()]);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, made.bases, 1, MPI_AINT, MPI_COMM_WORLD);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return made;
}

static inline MPI_Aint place_of(const Window* window, int rank, MPI_Aint cell) {
  return window->bases ? window->bases[rank] + cell * (MPI_Aint)sizeof(long) : cell;
}

static inline void close_window(Window* window) {
  MPI_Win_free(&window->win);
  CHECK(window->win == MPI_WIN_NULL);
  if (window->flavor != ALLOCATED) free(window->cells);
  free(window->bases);
}
