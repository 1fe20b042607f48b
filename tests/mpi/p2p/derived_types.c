// Derived datatypes on either side of a message, also when they are freed while it is under way.
// ranks: 1 2
// env: SHOAL_RECV_POOL_MAX=0
#include "payload.h"

// `ints` integers in blocks of `block`, which start `stride` apart, after `offset` others.
typedef struct {
  int block;
  int stride;
  int offset;
} Layout;

static const Layout layouts[] = {{1, 1, 0}, {3, 3, 5}, {1, 2, 0}, {3, 7, 2}, {1500, 1501, 1}};
enum { GAP = -1 };

static int place(Layout layout, int index) {
  return layout.offset + index / layout.block * layout.stride + index % layout.block;
}

static MPI_Datatype block_type(Layout layout) {
  MPI_Datatype block;
  MPI_Datatype spaced;
  MPI_Type_create_indexed_block(1, layout.block, &layout.offset, MPI_INT, &block);
  MPI_Type_create_resized(block, 0, layout.stride * (MPI_Aint)sizeof(int), &spaced);
  MPI_Type_free(&block);
  MPI_Type_commit(&spaced);
  return spaced;
}

static int* new_gaps(Layout layout, int ints) {
  const size_t bytes = (place(layout, ints) + 1) * sizeof(int);
  return memset(malloc(bytes), GAP, bytes);
}

static int* new_values(Layout layout, int ints, int first) {
  int* values = new_gaps(layout, ints);
  for (int index = 0; index < ints; ++index) values[place(layout, index)] = first + index;
  return values;
}

static void check_values(const int* values, Layout layout, int ints, int first) {
  int* expected = new_values(layout, ints, first);
  CHECK_MSG(memcmp(values, expected, (place(layout, ints) + 1) * sizeof(int)) == 0,
            "wrong contents in %d integers, in blocks of %d", ints, layout.block);
  free(expected);
}

static void pass_on(Layout from, Layout to, int ints, int receive_first) {
  int* out = new_values(from, ints, world_rank());
  int* in = new_gaps(to, ints);
  MPI_Datatype send_type = block_type(from);
  MPI_Datatype receive_type = block_type(to);
  MPI_Request requests[2];
  MPI_Status statuses[2];
  if (receive_first) {
    MPI_Irecv(in, ints / to.block, receive_type, previous_rank(), 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Type_free(&receive_type);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Isend(out, ints / from.block, send_type, next_rank(), 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Type_free(&send_type);
  if (!receive_first) {
    MPI_Probe(previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, ints / to.block, receive_type, previous_rank(), 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Type_free(&receive_type);
  }
  MPI_Waitall(2, requests, statuses);
  CHECK_EQ(count_of(&statuses[0], MPI_INT), ints);
  check_values(in, to, ints, previous_rank());
  free(in);
  free(out);
}

static void replace_and_buffer(Layout layout, int ints) {
  int* values = new_values(layout, ints, world_rank());
  MPI_Datatype type = block_type(layout);
  const int count = ints / layout.block;
  MPI_Sendrecv_replace(values, count, type, next_rank(), 1, previous_rank(), 1, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  check_values(values, layout, ints, previous_rank());

  const int buffer_bytes = ints * (int)sizeof(int) + MPI_BSEND_OVERHEAD;
  MPI_Buffer_attach(malloc(buffer_bytes), buffer_bytes);
  MPI_Bsend(values, count, type, previous_rank(), 2, MPI_COMM_WORLD);
  MPI_Recv(values, count, type, next_rank(), 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  check_values(values, layout, ints, world_rank());
  detach_and_free_buffer();
  MPI_Type_free(&type);
  free(values);
}

static void message_ends_inside_an_element(void) {
  const Layout layout = {3, 7, 2};
  const int out[4] = {10, 11, 12, 13};
  int* in = new_gaps(layout, 9);
  MPI_Datatype type = block_type(layout);
  MPI_Status status;
  MPI_Sendrecv(out, 4, MPI_INT, next_rank(), 3, in, 3, type, previous_rank(), 3, MPI_COMM_WORLD,
               &status);
  int elements = 0;
  MPI_Get_elements(&status, type, &elements);
  CHECK_EQ(elements, 4);
  CHECK_EQ(count_of(&status, type), MPI_UNDEFINED);
  check_values(in, layout, 4, 10);
  MPI_Type_free(&type);
  free(in);
}

static void absolute_addresses(void) {
  static int number;
  double real = world_rank() + 0.5;
  number = world_rank();
  MPI_Aint addresses[2];
  MPI_Get_address(&real, &addresses[0]);
  MPI_Get_address(&number, &addresses[1]);
  MPI_Datatype type;
  MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &type);
  MPI_Type_commit(&type);
  MPI_Sendrecv_replace(MPI_BOTTOM, 1, type, next_rank(), 4, previous_rank(), 4, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  CHECK(number == previous_rank() && real == previous_rank() + 0.5);
  MPI_Type_free(&type);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int sizes[] = {0, 6, 1500, 9000, 150000};
  for (int size = 0; size < LENGTH(sizes); ++size) {
    const int ints = sizes[size];
    for (int from = 0; from < LENGTH(layouts); ++from) {
      if (ints % layouts[from].block != 0) continue;
      replace_and_buffer(layouts[from], ints);
      for (int to = 0; to < LENGTH(layouts); ++to) {
        if (ints % layouts[to].block != 0) continue;
        pass_on(layouts[from], layouts[to], ints, 0);
        pass_on(layouts[from], layouts[to], ints, 1);
      }
    }
  }
  message_ends_inside_an_element();
  absolute_addresses();
  MPI_Finalize();
}
