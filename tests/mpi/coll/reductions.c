// Every reduction gives, bit for bit, a serial evaluation of the one tree: whatever the call, form,
// root, count and layout. The user-defined operator is neither commutative nor associative, so that
// no other tree gives its result.
// Given "long" it tries only very long vectors, and given "world" only the whole world.
// ranks: 2 5
// env: SHOAL_RECV_POOL_MAX=0
#include <pthread.h>
#include <stdio.h>

#include "support.h"

// A rank's operands repeat after this many, so that the reference is quick.
enum { PERIOD = 251 };

typedef enum { MIX, FLOAT_SUM, INTEGER_SUM, OPERATORS } Operator;

typedef struct {
  const Party* party;
  Random* shared;
  Form form;
  Operator kind;
  Layout layout;
  int items;
  bool in_place;
  uint32_t salt;
  char name[128];
} Case;

static MPI_Op mix_op;
static pthread_t main_thread;

typedef union {
  uint32_t bits;
  float number;
} Item;

static uint32_t apply(Operator kind, uint32_t left, uint32_t right) {
  if (kind == MIX) return (left ^ left >> 15) * 2654435761U + (right ^ right >> 7) * 40503U;
  if (kind == INTEGER_SUM) return left + right;
  return (Item){.number = (Item){left}.number + (Item){right}.number}.bits;
}

static void mix(void* in, void* inout, int* count, MPI_Datatype* type) {
  CHECK(pthread_equal(pthread_self(), main_thread));
  MPI_Aint lower_bound, extent;
  int size;
  MPI_Type_get_extent(*type, &lower_bound, &extent);
  MPI_Type_size(*type, &size);
  const int items_per_element = size / 4;
  for (long i = 0; i < (long)*count * items_per_element; ++i) {
    const MPI_Aint offset = lower_bound + i * (extent / items_per_element);
    uint32_t* right = (uint32_t*)((MPI_Aint)inout + offset);
    *right = apply(MIX, *(uint32_t*)((MPI_Aint)in + offset), *right);
  }
}

// As floats, these have either sign and sixteen magnitudes, so that each grouping rounds its own
// way.
static uint32_t operand(const Case* test, int side, int rank, int index) {
  Random random = {test->salt + side + 2 * (rank + (uint64_t)RANKS_MAX * index)};
  return ((uint32_t)random_next(&random) & 0x87ffffff) | 0x40000000;
}

// Neighbours pair off from rank 0 on until a power of two is left, and then all do, level by level.
static uint32_t tree_result(const Case* test, int index) {
  int count = test->party->peers;
  uint32_t nodes[RANKS_MAX] = {0};
  for (int rank = 0; rank < count; ++rank)
    nodes[rank] = operand(test, test->party->peer_side, rank, index);
  while (count > 1) {
    int next = 1;
    while (2 * next < count) next *= 2;
    const int pairs = count - next;
    for (int i = 0; i < next; ++i)
      nodes[i] = i < pairs ? apply(test->kind, nodes[2 * i], nodes[2 * i + 1]) : nodes[i + pairs];
    count = next;
  }
  return nodes[0];
}

// Of `count` ranks from `first`: the largest power of two of them that leaves any is on the right.
static uint32_t prefix_result(const Case* test, int first, int count, int index) {
  if (count == 1) return operand(test, 0, first, index);
  int right = 1;
  while (2 * right < count) right *= 2;
  return apply(test->kind, prefix_result(test, first, count - right, index),
               prefix_result(test, first + count - right, right, index));
}

// The buffers of one call, and its arguments.
typedef struct {
  Array input, output;
  const void* send;
  MPI_Datatype type;
  MPI_Op op;
  int count;
} Vectors;

static Vectors vectors_new(const Case* test, int items, bool in_place) {
  // Absolute addresses can describe only one buffer.
  const bool has_two = !in_place && test->layout == ABSOLUTE;
  const Layout layout = test->kind != MIX || has_two ? PLAIN : test->layout;
  Vectors vectors = {.input = array_new(layout, in_place ? 0 : items),
                     .output = array_new(layout, items)};
  vectors.send = in_place ? MPI_IN_PLACE : vectors.input.base;
  vectors.type = test->kind == FLOAT_SUM ? MPI_FLOAT : vectors.output.type;
  vectors.op = test->kind == MIX ? mix_op : MPI_SUM;
  vectors.count = elements(&vectors.output, items);

  uint32_t period[PERIOD];
  for (int i = 0; i < PERIOD && i < items; ++i)
    period[i] = operand(test, test->party->side, test->party->rank, i);
  for (int i = 0; i < items; ++i)
    array_set(in_place ? &vectors.output : &vectors.input, i, period[i % PERIOD]);
  return vectors;
}

// The output should begin with these items of the result over `prefix` ranks, or if 0, over all.
static void expect_result(const Case* test, Vectors* vectors, int first, int items, int prefix) {
  uint32_t period[PERIOD];
  for (int i = 0; i < PERIOD && i < items; ++i) {
    const int index = (first + i) % PERIOD;
    period[i] = prefix ? prefix_result(test, 0, prefix, index) : tree_result(test, index);
  }
  for (int i = 0; i < items; ++i) array_expect(&vectors->output, i, period[i % PERIOD]);
}

static void vectors_check_and_free(const Case* test, Vectors* vectors) {
  array_check_and_free(&vectors->input, test->name);
  array_check_and_free(&vectors->output, test->name);
}

static void test_reduce(const Case* test) {
  const Root root = choose_root(test->party, test->shared);
  Vectors v = vectors_new(test, test->items, test->in_place && root.is_root);
  CALL(test->form, Reduce, Ireduce, root.contributes ? v.send : NULL,
       root.is_root ? v.output.base : NULL, v.count, v.type, v.op, root.argument,
       test->party->comm);
  if (root.is_root) expect_result(test, &v, 0, test->items, 0);
  vectors_check_and_free(test, &v);
}

static void test_allreduce(const Case* test) {
  Vectors v = vectors_new(test, test->items, test->in_place);
  CALL(test->form, Allreduce, Iallreduce, v.send, v.output.base, v.count, v.type, v.op,
       test->party->comm);
  expect_result(test, &v, 0, test->items, 0);
  vectors_check_and_free(test, &v);
}

// Where a rank's share starts, in items. Uneven shares grow with the rank, and some are empty.
static int share_start(int total, int ranks, int rank, bool even) {
  if (even || rank == ranks) return (int)((long)total * rank / ranks);
  if (rank % 4 == 3) --rank;
  return (int)((long)total / 2 * rank * rank * rank / ((long)ranks * ranks * ranks)) * 2;
}

static void test_reduce_scatter(const Case* test, bool even) {
  const Party* party = test->party;
  const int unit = even ? 2 * party->size * (party->inter ? party->peers : 1) : 2;
  const int total = (test->items + unit - 1) / unit * unit;
  Vectors v = vectors_new(test, total, test->in_place);
  int counts[RANKS_MAX] = {0};
  for (int rank = 0; rank < party->size; ++rank) {
    counts[rank] = elements(&v.output, share_start(total, party->size, rank + 1, even) -
                                           share_start(total, party->size, rank, even));
  }
  if (even) {
    CALL(test->form, Reduce_scatter_block, Ireduce_scatter_block, v.send, v.output.base, counts[0],
         v.type, v.op, party->comm);
  } else {
    CALL(test->form, Reduce_scatter, Ireduce_scatter, v.send, v.output.base, counts, v.type, v.op,
         party->comm);
  }
  const int items = counts[party->rank] * v.output.items_per_element;
  expect_result(test, &v, share_start(total, party->size, party->rank, even), items, 0);
  for (int i = items; test->in_place && i < total; ++i) array_ignore(&v.output, i);
  vectors_check_and_free(test, &v);
}

static void test_scan(const Case* test, bool exclusive) {
  const Party* party = test->party;
  Vectors v = vectors_new(test, test->items, test->in_place);
  if (exclusive) {
    CALL(test->form, Exscan, Iexscan, v.send, v.output.base, v.count, v.type, v.op, party->comm);
  } else {
    CALL(test->form, Scan, Iscan, v.send, v.output.base, v.count, v.type, v.op, party->comm);
  }
  const int prefix = exclusive ? party->rank : party->rank + 1;
  if (prefix > 0) expect_result(test, &v, 0, test->items, prefix);
  vectors_check_and_free(test, &v);
}

static const Case* named(Case* test, const char* call) {
  test->salt = (uint32_t)random_below(test->shared, 1 << 30);
  test->layout = (Layout)random_below(test->shared, LAYOUTS);
  snprintf(test->name, sizeof test->name,
           "%s of %d items, %d to %d ranks, form %d, in place %d, operator %d, layout %d", call,
           test->items, test->party->size, test->party->peers, test->form, test->in_place,
           test->kind, test->layout);
  return test;
}

static void test_reductions(Case* test) {
  test_reduce(named(test, "reduce"));
  test_allreduce(named(test, "allreduce"));
  test_reduce_scatter(named(test, "reduce_scatter_block"), true);
  test_reduce_scatter(named(test, "reduce_scatter"), false);
}

static void test_scans(Case* test) {
  if (test->party->inter) return;
  test_scan(named(test, "scan"), false);
  test_scan(named(test, "exscan"), true);
}

static void test_party(const Party* party) {
  const int ranks = party->inter ? party->size + party->peers : party->size;
  Random shared = random_stream(ranks);
  Case test = {.party = party, .shared = &shared};

  // The last takes several pieces for each rank.
  const int sizes[] = {
      2,    2,    2,    0,    64,   66,   512,   514,
      2048, 2050, 4096, 4098, 8192, 8194, 32768, ranks <= 3 ? 40002 * ranks : 32770};
  for (int i = 0; i < LENGTH(sizes); ++i) {
    test.items = sizes[i];
    if (ranks > 32 && test.items > 512) continue;
    for (int variant = 0; variant < 4; ++variant) {
      test.form = (Form)((i + variant + ranks) % FORMS);
      test.kind = variant % 2 ? FLOAT_SUM : MIX;
      test.in_place = variant >= 2;
      // Beyond the shortest, each size gets both operators, of which one is in place.
      if (test.items > 2 && (variant + variant / 2 + i / 2 + ranks) % 2) continue;
      if (test.in_place && party->inter) test.in_place = false;
      test_reductions(&test);
      if (test.items <= 512 || i == LENGTH(sizes) - 1) test_scans(&test);
    }
  }

  // Two ranks take these in segments, of which the last is so short that one half is empty.
  test.kind = FLOAT_SUM;
  for (int variant = 0; ranks == 2 && !party->inter && variant < 4; ++variant) {
    test.items = variant < 2 ? (128 << 10) + 1 : 300000;
    test.form = (Form)(variant % FORMS);
    test.in_place = variant % 2;
    test_reductions(&test);
  }

  // Long enough for a chain, which only an exact operator may take.
  test.items = 65536 * ranks + 2;
  for (int variant = 0; ranks == 3 && variant < 3; ++variant) {
    test.form = (Form)variant;
    test.kind = variant < 2 ? INTEGER_SUM : FLOAT_SUM;
    test.in_place = variant == 1;
    test_scans(&test);
  }
}

// More than one segment.
static void test_long_vectors(const Party* party) {
  Random shared = random_stream(0);
  Case test = {.party = party, .shared = &shared, .form = NONBLOCKING, .kind = FLOAT_SUM};
  test.items = (1 << 20) + 1000;
  test.in_place = !party->inter;
  test_reductions(&test);
}

// The algorithm does not go by the handle.
static void test_duplicate_type(void) {
  enum { ITEMS = 100000 };
  static int own[ITEMS], sums[ITEMS];
  MPI_Datatype copy;
  MPI_Type_dup(MPI_INT, &copy);
  for (int i = 0; i < ITEMS; ++i) own[i] = i;
  MPI_Reduce(own, sums, ITEMS, world_rank() == 0 ? copy : MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  for (int i = 0; world_rank() == 0 && i < ITEMS; ++i) CHECK_EQ(sums[i], i * world_size());
  MPI_Type_free(&copy);
}

static void test_reduce_local(void) {
  uint32_t in[] = {1, 2};
  uint32_t inout[] = {3, 4};
  MPI_Reduce_local(in, inout, 2, MPI_UINT32_T, mix_op);
  CHECK_EQ(inout[0], apply(MIX, 1, 3));
  MPI_Reduce_local(in, inout, 2, MPI_UINT32_T, MPI_SUM);
  CHECK_EQ(inout[1], apply(MIX, 2, 4) + 2);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  main_thread = pthread_self();
  MPI_Op_create(mix, 0, &mix_op);
  test_reduce_local();
  const char* part = argc > 1 ? argv[1] : "";
  if (strcmp(part, "long") == 0) {
    with_party(3, 1, test_long_vectors);
    with_party(world_size(), 0, test_long_vectors);
  } else if (strcmp(part, "world") == 0) {
    with_party(world_size(), 0, test_party);
  } else {
    with_each_party(test_party);
    test_duplicate_type();
  }
  MPI_Op_free(&mix_op);
  MPI_Finalize();
}
