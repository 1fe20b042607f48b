// Broadcast, gather, scatter, allgather and alltoall with their v and w kinds: in each form, in
// place, between different type maps, on both sides of each threshold, and between two groups.
// ranks: 2 5
// env: SHOAL_RECV_POOL_MAX=0
#include <stdio.h>

#include "support.h"

typedef struct {
  const Party* party;
  Random* shared;  // gives the same numbers on all ranks
  Form form;
  int items;  // in a block
  bool in_place;
  Layout send_layout, receive_layout;
  uint32_t salt;
  char name[128];
} Case;

typedef enum { EQUAL, UNEVEN, ONE_LARGE } Shape;

// A buffer of blocks, in items. Unless they are equal, they lie last first and have gaps between.
typedef struct {
  Array array;
  int items[RANKS_MAX], first[RANKS_MAX];
  int counts[RANKS_MAX], displacements[RANKS_MAX];
} Blocks;

// `key` is symmetric in the two ranks, as an alltoall in place needs.
static int block_items(const Case* test, Shape shape, int key) {
  if (shape == EQUAL) return test->items;
  if (shape == ONE_LARGE) return key == 1 ? test->items * 12 : 2;
  return (int)((key + test->salt) % 4) * (test->items / 4 * 2 + 2);
}

static void blocks_new(Blocks* blocks, const Case* test, Layout layout, Shape shape, int key) {
  const int peers = test->party->peers;
  int total = 0;
  for (int i = 0; i < peers; ++i) {
    const int peer = shape == EQUAL ? i : peers - 1 - i;
    blocks->first[peer] = total;
    blocks->items[peer] = block_items(test, shape, peer + key);
    total += blocks->items[peer] + (shape == EQUAL ? 0 : 2);
  }
  blocks->array = array_new(layout, total);
  for (int peer = 0; peer < peers; ++peer) {
    blocks->counts[peer] = elements(&blocks->array, blocks->items[peer]);
    blocks->displacements[peer] = elements(&blocks->array, blocks->first[peer]);
  }
}

static uint32_t first_value(const Case* test, int side, int from, int to) {
  return (test->salt + side + 2 * (from + RANKS_MAX * to)) * 2654435761U;
}

static void give(const Case* test, Array* array, int first, int items, int to) {
  const uint32_t value = first_value(test, test->party->side, test->party->rank, to);
  for (int i = 0; i < items; ++i) array_set(array, first + i, value + i);
}

static void await(const Case* test, Array* array, int first, int items, int from, int to) {
  const uint32_t value = first_value(test, test->party->peer_side, from, to);
  for (int i = 0; i < items; ++i) array_expect(array, first + i, value + i);
}

static void test_bcast(const Case* test) {
  const Root root = choose_root(test->party, test->shared);
  Array data = array_new(test->send_layout, test->items);
  if (root.is_root) give(test, &data, 0, test->items, 0);
  if (root.contributes) await(test, &data, 0, test->items, root.rank, 0);
  CALL(test->form, Bcast, Ibcast, data.base, elements(&data, test->items), data.type, root.argument,
       test->party->comm);
  array_check_and_free(&data, test->name);
}

// With `to_all`, an allgather.
static void test_gather(const Case* test, Shape shape, bool to_all) {
  const Party* party = test->party;
  const Root root = to_all ? (Root){0, 0, true, true} : choose_root(party, test->shared);
  const int items = block_items(test, shape, party->rank);
  Array own = array_new(test->send_layout, items);
  Blocks all;
  blocks_new(&all, test, test->receive_layout, shape, 0);
  const bool in_place = test->in_place && root.is_root;
  give(test, in_place ? &all.array : &own, in_place ? all.first[party->rank] : 0, items, 0);
  for (int peer = 0; root.is_root && peer < party->peers; ++peer)
    await(test, &all.array, all.first[peer], all.items[peer], peer, 0);

  // Arguments that do not matter are left invalid.
  const bool sends = root.contributes && !in_place;
  const void* send = in_place ? MPI_IN_PLACE : own.base;
  const int count = sends ? elements(&own, items) : -1;
  MPI_Datatype send_type = sends ? own.type : MPI_DATATYPE_NULL;
  MPI_Datatype type = root.is_root ? all.array.type : MPI_DATATYPE_NULL;
  if (to_all && shape == EQUAL) {
    CALL(test->form, Allgather, Iallgather, send, count, send_type, all.array.base, all.counts[0],
         type, party->comm);
  } else if (to_all) {
    CALL(test->form, Allgatherv, Iallgatherv, send, count, send_type, all.array.base, all.counts,
         all.displacements, type, party->comm);
  } else if (shape == EQUAL) {
    CALL(test->form, Gather, Igather, send, count, send_type, all.array.base,
         root.is_root ? all.counts[0] : -1, type, root.argument, party->comm);
  } else {
    CALL(test->form, Gatherv, Igatherv, send, count, send_type, all.array.base,
         root.is_root ? all.counts : NULL, root.is_root ? all.displacements : NULL, type,
         root.argument, party->comm);
  }
  array_check_and_free(&own, test->name);
  array_check_and_free(&all.array, test->name);
}

static void test_scatter(const Case* test, Shape shape) {
  const Party* party = test->party;
  const Root root = choose_root(party, test->shared);
  const int items = block_items(test, shape, party->rank);
  Array own = array_new(test->receive_layout, items);
  Blocks all;
  blocks_new(&all, test, test->send_layout, shape, 0);
  for (int peer = 0; root.is_root && peer < party->peers; ++peer)
    give(test, &all.array, all.first[peer], all.items[peer], peer);
  const bool in_place = test->in_place && root.is_root;
  const bool receives = root.contributes && !in_place;
  if (receives) await(test, &own, 0, items, root.rank, party->rank);

  void* receive = in_place ? MPI_IN_PLACE : own.base;
  const int count = receives ? elements(&own, items) : -1;
  MPI_Datatype receive_type = receives ? own.type : MPI_DATATYPE_NULL;
  MPI_Datatype type = root.is_root ? all.array.type : MPI_DATATYPE_NULL;
  if (shape == EQUAL) {
    CALL(test->form, Scatter, Iscatter, all.array.base, root.is_root ? all.counts[0] : -1, type,
         receive, count, receive_type, root.argument, party->comm);
  } else {
    CALL(test->form, Scatterv, Iscatterv, all.array.base, root.is_root ? all.counts : NULL,
         root.is_root ? all.displacements : NULL, type, receive, count, receive_type, root.argument,
         party->comm);
  }
  array_check_and_free(&own, test->name);
  array_check_and_free(&all.array, test->name);
}

// Gives every other peer's block as one element of a type of its own. The caller frees the types.
static void describe_by_types(Blocks* blocks, int peers, MPI_Datatype* types) {
  for (int peer = 0; peer < peers; ++peer) {
    const int bundle = peer % 2 && blocks->counts[peer] > 0 ? blocks->counts[peer] : 1;
    MPI_Type_contiguous(bundle, blocks->array.type, &types[peer]);
    MPI_Type_commit(&types[peer]);
    blocks->counts[peer] /= bundle;
    blocks->displacements[peer] = (int)(blocks->first[peer] * blocks->array.step * 4);
  }
}

static void test_alltoall(const Case* test, Shape shape, bool by_types) {
  const Party* party = test->party;
  Blocks out, in;
  blocks_new(&out, test, test->send_layout, shape, party->rank);
  blocks_new(&in, test, test->receive_layout, shape, party->rank);
  for (int peer = 0; peer < party->peers; ++peer) {
    give(test, test->in_place ? &in.array : &out.array, out.first[peer], out.items[peer], peer);
    await(test, &in.array, in.first[peer], in.items[peer], peer, party->rank);
  }

  const void* send = test->in_place ? MPI_IN_PLACE : out.array.base;
  const int* counts = test->in_place ? NULL : out.counts;
  const int* displacements = test->in_place ? NULL : out.displacements;
  MPI_Datatype type = test->in_place ? MPI_DATATYPE_NULL : out.array.type;
  if (by_types) {
    MPI_Datatype out_types[RANKS_MAX], in_types[RANKS_MAX];
    describe_by_types(&out, party->peers, out_types);
    describe_by_types(&in, party->peers, in_types);
    CALL(test->form, Alltoallw, Ialltoallw, send, counts, displacements,
         test->in_place ? NULL : out_types, in.array.base, in.counts, in.displacements, in_types,
         party->comm);
    for (int peer = 0; peer < party->peers; ++peer) {
      MPI_Type_free(&out_types[peer]);
      MPI_Type_free(&in_types[peer]);
    }
  } else if (shape == EQUAL) {
    CALL(test->form, Alltoall, Ialltoall, send, out.counts[0], type, in.array.base, in.counts[0],
         in.array.type, party->comm);
  } else {
    CALL(test->form, Alltoallv, Ialltoallv, send, counts, displacements, type, in.array.base,
         in.counts, in.displacements, in.array.type, party->comm);
  }
  array_check_and_free(&out.array, test->name);
  array_check_and_free(&in.array, test->name);
}

// Fresh data and layouts for one call. Layouts differ from rank to rank.
static const Case* named(Case* test, const char* call) {
  test->salt = (uint32_t)random_below(test->shared, 1 << 30);
  Random own = random_stream(test->salt + world_rank());
  test->send_layout = (Layout)random_below(&own, LAYOUTS);
  test->receive_layout = (Layout)random_below(&own, LAYOUTS);
  snprintf(test->name, sizeof test->name,
           "%s of %d items, %d to %d ranks, form %d, in place %d, layouts %d and %d", call,
           test->items, test->party->size, test->party->peers, test->form, test->in_place,
           test->send_layout, test->receive_layout);
  return test;
}

static void test_blocks(Case* test) {
  test_gather(named(test, "gather"), EQUAL, false);
  test_gather(named(test, "gatherv"), UNEVEN, false);
  test_scatter(named(test, "scatter"), EQUAL);
  test_scatter(named(test, "scatterv"), UNEVEN);
  test_gather(named(test, "allgather"), EQUAL, true);
  test_gather(named(test, "allgatherv"), UNEVEN, true);
  test_gather(named(test, "skewed allgatherv"), ONE_LARGE, true);
  test_alltoall(named(test, "alltoall"), EQUAL, false);
  test_alltoall(named(test, "alltoallv"), UNEVEN, false);
  test_alltoall(named(test, "alltoallw"), UNEVEN, true);
}

static void test_party(const Party* party) {
  const int ranks = party->inter ? party->size + party->peers : party->size;
  Random shared = random_stream(ranks);
  Case test = {.party = party, .shared = &shared};

  // The forms take turns. So do in place and not, where the ranks are many.
  const int block_sizes[] = {
      2, 2, 2, 0, 64, 66, 256, 258, 512, 514, ranks <= 4 ? 34000 : 1100, ranks == 2 ? 70002 : 4};
  for (int i = 0; i < LENGTH(block_sizes); ++i) {
    test.items = block_sizes[i];
    for (int in_place = 0; in_place <= !party->inter; ++in_place) {
      if (ranks > 5 && i > 0 && !party->inter && in_place != (i + ranks) % 2) continue;
      test.form = (Form)((i + in_place + ranks) % FORMS);
      test.in_place = in_place;
      test_blocks(&test);
    }
  }

  const int bcast_sizes[] = {
      0, 2, 2048, 2050, 65536, 65538, ranks <= 4 ? 65536 * ranks + 2 : 99998};
  for (int i = 0; i < LENGTH(bcast_sizes); ++i) {
    test.items = bcast_sizes[i];
    for (test.form = BLOCKING; test.form < FORMS; ++test.form) test_bcast(named(&test, "bcast"));
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  with_each_party(test_party);
  MPI_Finalize();
}
