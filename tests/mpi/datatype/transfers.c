// Derived types in messages round a ring: every constructor, at eager and at rendezvous sizes, with
// different layouts on the two sides and with the gaps left alone.
//
// ranks: 1 2 3
#include <stddef.h>
#include <stdlib.h>

#include "check.h"

enum { gap = -1 };

// One element of `type` covers the ints at `places`, in that order, within `span` ints.
typedef struct {
  MPI_Datatype type;
  int* places;
  int span;
} Pattern;

static int next_rank(void) { return (world_rank() + 1) % world_size(); }
static int previous_rank(void) { return (world_rank() + world_size() - 1) % world_size(); }
static int* ints(int count) { return malloc(sizeof(int) * (size_t)count); }

static void make_ragged(Pattern* pattern, int count) {
  Random random = random_stream(1);
  int* lengths = ints(count);
  int* starts = ints(count);
  int blocks = 0;
  for (int used = 0, at = 0; used < count; ++blocks) {
    const int wanted = 1 + (int)random_below(&random, 11);
    lengths[blocks] = wanted < count - used ? wanted : count - used;
    starts[blocks] = at + (int)random_below(&random, 2);
    for (at = starts[blocks]; at < starts[blocks] + lengths[blocks]; ++at)
      pattern->places[used++] = at;
  }
  MPI_Type_indexed(blocks, lengths, starts, MPI_INT, &pattern->type);
  free(lengths);
  free(starts);
}

static void make_transposed(Pattern* pattern, int side) {
  MPI_Datatype column;
  MPI_Type_vector(side, 1, side, MPI_INT, &column);
  MPI_Type_create_hvector(side, 1, sizeof(int), column, &pattern->type);
  MPI_Type_free(&column);
  for (int i = 0; i < side * side; ++i) pattern->places[i] = i % side * side + i / side;
}

static void make_arrays(Pattern* pattern, int side, int distributed) {
  const int sizes[] = {2 * side, side + 1};
  if (distributed) {
    const int global[] = {2 * side, side};
    const int kinds[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE};
    const int arguments[] = {MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG};
    const int grid[] = {2, 1};
    MPI_Type_create_darray(2, 1, 2, global, kinds, arguments, grid, MPI_ORDER_FORTRAN, MPI_INT,
                           &pattern->type);
  } else {
    const int subsizes[] = {side, side};
    const int starts[] = {1, 1};
    MPI_Type_create_subarray(2, sizes, subsizes, starts, MPI_ORDER_C, MPI_INT, &pattern->type);
  }
  for (int i = 0; i < side * side; ++i) {
    pattern->places[i] = distributed ? 2 * i + 1 : (i / side + 1) * sizes[1] + i % side + 1;
  }
}

enum { contiguous, strided, reversed, ragged, transposed, subarray, darray, pattern_count };

// Every kind holds side * side ints.
static Pattern make_pattern(int kind, int side) {
  const int count = side * side;
  Pattern pattern = {MPI_DATATYPE_NULL, ints(count), 2 * side * (side + 1)};
  for (int i = 0; i < count; ++i) {
    pattern.places[i] = kind == strided ? 2 * i : kind == reversed ? count - 1 - i : i;
  }
  if (kind == contiguous) MPI_Type_contiguous(count, MPI_INT, &pattern.type);
  if (kind == strided) MPI_Type_vector(count, 1, 2, MPI_INT, &pattern.type);
  if (kind == reversed)
    MPI_Type_create_indexed_block(count, 1, pattern.places, MPI_INT, &pattern.type);
  if (kind == ragged) make_ragged(&pattern, count);
  if (kind == transposed) make_transposed(&pattern, side);
  if (kind == subarray || kind == darray) make_arrays(&pattern, side, kind == darray);
  MPI_Type_commit(&pattern.type);
  return pattern;
}

static void check_exchange(int from_kind, int to_kind, int side) {
  Pattern from = make_pattern(from_kind, side);
  Pattern to = make_pattern(to_kind, side);
  int* sent = ints(from.span);
  int* received = ints(to.span);
  for (int i = 0; i < from.span; ++i) sent[i] = 4 * i + world_rank();
  for (int i = 0; i < to.span; ++i) received[i] = gap;

  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Isend(sent, 1, from.type, next_rank(), 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(received, 1, to.type, previous_rank(), 0, MPI_COMM_WORLD, &requests[1]);
  // A type lives on while a transfer uses it.
  MPI_Type_free(&from.type);
  MPI_Type_free(&to.type);
  MPI_Waitall(2, requests, statuses);

  for (int i = 0; i < side * side; ++i) {
    CHECK_MSG(received[to.places[i]] == 4 * from.places[i] + previous_rank(),
              "int %d of %d is wrong from kind %d to kind %d", i, side * side, from_kind, to_kind);
    received[to.places[i]] = gap;
  }
  for (int i = 0; i < to.span; ++i) CHECK_EQ(received[i], gap);
  free(from.places);
  free(to.places);
  free(sent);
  free(received);
}

typedef struct {
  char kind;
  double position[3];
  short charge;
} Particle;

static MPI_Datatype particle_type(MPI_Aint base) {
  const int lengths[] = {1, 3, 1};
  const MPI_Aint places[] = {MPI_Aint_add(base, offsetof(Particle, kind)),
                             MPI_Aint_add(base, offsetof(Particle, position)),
                             MPI_Aint_add(base, offsetof(Particle, charge))};
  const MPI_Datatype types[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT};
  MPI_Datatype type;
  MPI_Type_create_struct(3, lengths, places, types, &type);
  MPI_Type_commit(&type);
  return type;
}

// The packed size is odd, so pieces of the message end inside doubles.
static void check_structs_at_absolute_addresses(void) {
  enum { count = 9001 };
  static Particle sent[count];
  static Particle received[count + 1];
  for (int i = 0; i < count; ++i) sent[i] = (Particle){(char)i, {i, -i, 0.5}, (short)world_rank()};
  MPI_Aint address;
  MPI_Get_address(received, &address);
  MPI_Datatype relative = particle_type(0);
  MPI_Datatype absolute = particle_type(address);
  MPI_Status status;
  MPI_Sendrecv(sent, count, relative, next_rank(), 1, MPI_BOTTOM, count + 1, absolute,
               previous_rank(), 1, MPI_COMM_WORLD, &status);
  for (int i = 0; i < count; ++i) {
    const Particle* got = &received[i];
    CHECK(got->kind == (char)i && got->charge == previous_rank());
    CHECK(got->position[0] == i && got->position[1] == -i && got->position[2] == 0.5);
  }
  int whole;
  int basic;
  MPI_Get_count(&status, absolute, &whole);
  MPI_Get_elements(&status, absolute, &basic);
  CHECK_EQ(whole, count);
  CHECK_EQ(basic, 5 * count);
  MPI_Type_free(&relative);
  MPI_Type_free(&absolute);
}

static void check_packed_part_of_an_element(void) {
  const char kind = 'p';
  const double position[2] = {1.5, 2.5};
  char packed[32];
  int used = 0;
  MPI_Pack(&kind, 1, MPI_CHAR, packed, sizeof packed, &used, MPI_COMM_WORLD);
  MPI_Pack(position, 2, MPI_DOUBLE, packed, sizeof packed, &used, MPI_COMM_WORLD);
  Particle got = {0, {0, 0, 7}, 8};
  MPI_Datatype type = particle_type(0);
  MPI_Status status;
  MPI_Sendrecv(packed, used, MPI_PACKED, next_rank(), 2, &got, 1, type, previous_rank(), 2,
               MPI_COMM_WORLD, &status);
  CHECK(got.kind == 'p' && got.position[1] == 2.5 && got.position[2] == 7 && got.charge == 8);
  int whole;
  int basic;
  MPI_Get_count(&status, type, &whole);
  MPI_Get_elements(&status, type, &basic);
  CHECK_EQ(whole, MPI_UNDEFINED);
  CHECK_EQ(basic, 3);
  MPI_Type_free(&type);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int sides[] = {3, 41, 256};
  for (int i = 0; i < 3; ++i) {
    for (int kind = 0; kind < pattern_count; ++kind) {
      check_exchange(kind, kind, sides[i]);
      check_exchange(kind, (kind + 1 + i) % pattern_count, sides[i]);
    }
  }
  check_structs_at_absolute_addresses();
  check_packed_part_of_an_element();
  MPI_Finalize();
  return 0;
}
