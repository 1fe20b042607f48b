// What the collectives' tests share: the three forms of a call, arrays in awkward layouts, and
// communicators of many sizes.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

enum { RANKS_MAX = 128 };

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS } Form;

// Gives the error code of a nonblocking or persistent call, or else that of its completion.
static inline int complete(Form form, int code, MPI_Request* request) {
  if (code != MPI_SUCCESS) return code;
  if (form == PERSISTENT) CHECK_OK(MPI_Start(request));
  code = MPI_Wait(request, MPI_STATUS_IGNORE);
  if (form == PERSISTENT) CHECK_OK(MPI_Request_free(request));
  return code;
}

static MPI_Request the_request;

// CALL(form, Bcast, Ibcast, arguments...) makes the call in that form, and completes it.
#define CALL(form, name, nonblocking_name, ...)                                                 \
  ((form) == BLOCKING ? MPI_##name(__VA_ARGS__)                                                 \
   : (form) == NONBLOCKING                                                                      \
       ? complete(NONBLOCKING, MPI_##nonblocking_name(__VA_ARGS__, &the_request), &the_request) \
       : complete(PERSISTENT, MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &the_request),      \
                  &the_request))

// Where the 32-bit items of an array lie. All but the first two have holes or run backwards.
typedef enum { PLAIN, ABSOLUTE, SPACED, BACKWARDS, PAIRED, LAYOUTS } Layout;

typedef struct {
  void* base;
  MPI_Datatype type;
  int items_per_element;
  long first, step, cells;
  uint32_t* memory;
  uint32_t* expected;  // what all of the memory should hold, holes included
} Array;

// One item at this displacement, with the extent as given.
static inline MPI_Datatype displaced_item(MPI_Aint displacement, MPI_Aint extent) {
  MPI_Datatype item, type;
  MPI_Type_create_hindexed_block(1, 1, &displacement, MPI_UINT32_T, &item);
  MPI_Type_create_resized(item, displacement, extent, &type);
  MPI_Type_free(&item);
  return type;
}

static inline Array array_new(Layout layout, long items) {
  const long step = layout == BACKWARDS ? -1 : layout >= SPACED ? 2 : 1;
  Array array = {NULL, MPI_UINT32_T, 1, step < 0 ? items + 1 : 2, step, 0, NULL, NULL};
  array.cells = items * labs(step) + 4;
  array.memory = malloc(array.cells * sizeof(uint32_t));
  array.expected = malloc(array.cells * sizeof(uint32_t));
  memset(array.memory, 0xa5, array.cells * sizeof(uint32_t));
  memset(array.expected, 0xa5, array.cells * sizeof(uint32_t));
  array.base = array.memory + array.first;
  if (layout == PLAIN) return array;

  if (layout == ABSOLUTE) {
    MPI_Aint address;
    MPI_Get_address(array.base, &address);
    array.type = displaced_item(address, 4);
    array.base = MPI_BOTTOM;
  } else if (layout == SPACED) {
    array.type = displaced_item(-4, 8);
    array.base = array.memory + array.first + 1;
  } else if (layout == BACKWARDS) {
    array.type = displaced_item(0, -4);
  } else {
    MPI_Datatype pair;
    MPI_Type_vector(2, 1, 2, MPI_UINT32_T, &pair);
    MPI_Type_create_resized(pair, 0, 16, &array.type);
    MPI_Type_free(&pair);
    array.items_per_element = 2;
  }
  MPI_Type_commit(&array.type);
  return array;
}

static inline int elements(const Array* array, int items) {
  return items / array->items_per_element;
}

// The item should hold this after the call.
static inline void array_expect(Array* array, long item, uint32_t value) {
  array->expected[array->first + item * array->step] = value;
}

// The item holds this now, and keeps it unless array_expect() follows.
static inline void array_set(Array* array, long item, uint32_t value) {
  array->memory[array->first + item * array->step] = value;
  array_expect(array, item, value);
}

// The call may leave anything in the item.
static inline void array_ignore(Array* array, long item) {
  array_expect(array, item, array->memory[array->first + item * array->step]);
}

static inline void array_check_and_free(Array* array, const char* what) {
  if (memcmp(array->memory, array->expected, array->cells * sizeof(uint32_t)) != 0) {
    long cell = 0;
    while (array->memory[cell] == array->expected[cell]) ++cell;
    FAIL("%s: cell %ld of %ld is %#x, not %#x", what, cell, array->cells, array->memory[cell],
         array->expected[cell]);
  }
  if (array->type != MPI_UINT32_T) MPI_Type_free(&array->type);
  free(array->memory);
  free(array->expected);
}

// A communicator of either kind. `side` tells the groups apart, and `peers` is the size of the one
// that this rank sends to, whose side is `peer_side`.
typedef struct {
  MPI_Comm comm;
  int rank, size, peers;
  int side, peer_side;
  bool inter;
} Party;

// A rooted call's argument, and this rank's parts in it.
typedef struct {
  int argument, rank;
  bool is_root, contributes;
} Root;

static inline Root choose_root(const Party* party, Random* random) {
  const int side = (int)random_below(random, 2);
  const uint64_t draw = random_next(random);
  if (party->inter && side == party->side) {
    const int rank = (int)(draw % party->size);
    const bool is_root = rank == party->rank;
    return (Root){is_root ? MPI_ROOT : MPI_PROC_NULL, rank, is_root, false};
  }
  const int rank = (int)(draw % party->peers);
  return (Root){rank, rank, !party->inter && rank == party->rank, true};
}

// Runs `test` on the first `size` ranks of the world. With `left` above 0, they are joined by an
// intercommunicator that has so many on one side.
static inline void with_party(int size, int left, void (*test)(const Party*)) {
  const int side = left > 0 && world_rank() >= left;
  MPI_Comm own;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() < size ? side : MPI_UNDEFINED, 0, &own);
  if (own == MPI_COMM_NULL) return;
  Party party = {own, 0, 0, size, side, left > 0 ? !side : side, left > 0};
  MPI_Comm_rank(own, &party.rank);
  MPI_Comm_size(own, &party.size);
  if (party.inter) {
    MPI_Intercomm_create(own, 0, MPI_COMM_WORLD, side ? 0 : left, 0, &party.comm);
    MPI_Comm_free(&own);
    party.peers = size - party.size;
  }
  test(&party);
  MPI_Comm_free(&party.comm);
}

// The whole world, smaller sizes, and both even and lopsided intercommunicators. A large world
// leaves the sizes up to 5 to the small ones.
static inline void with_each_party(void (*test)(const Party*)) {
  const int world = world_size();
  CHECK(world <= RANKS_MAX);
  for (int size = world > 8 ? 6 : 1; size <= 8 && size < world; ++size) with_party(size, 0, test);
  with_party(world, 0, test);
  if (world > 4 && world <= 8) with_party(4, 2, test);
  if (world > 1) with_party(world, world > 4 ? 2 : 1, test);
}
