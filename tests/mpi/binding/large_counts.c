// The _c forms take 64-bit counts, and the int forms say so when a value does not fit.
// ranks: 3
#include <stddef.h>

#include "check.h"

static const MPI_Count huge = (MPI_Count)5 << 32 | 0x80000007;

static void sizes(void) {
  MPI_Datatype type;
  MPI_Count wide, lower;
  int narrow;
  MPI_Type_contiguous_c(huge, MPI_CHAR, &type);
  MPI_Type_size_c(type, &wide);
  CHECK_EQ(wide, huge);
  MPI_Type_get_extent_c(type, &lower, &wide);
  CHECK(lower == 0 && wide == huge);
  MPI_Pack_size_c(2, type, MPI_COMM_WORLD, &wide);
  CHECK_EQ(wide, 2 * huge);
  MPI_Type_size(type, &narrow);
  CHECK_EQ(narrow, MPI_UNDEFINED);
  narrow = 0;
  MPI_Pack_size(1, type, MPI_COMM_WORLD, &narrow);
  CHECK_EQ(narrow, MPI_UNDEFINED);

  MPI_Datatype old;
  MPI_Type_get_contents_c(type, 0, 0, 1, 1, NULL, NULL, &wide, &old);
  CHECK(wide == huge && old == MPI_CHAR);
  MPI_Type_free(&type);
}

static void statuses(void) {
  MPI_Status status = {0};
  MPI_Count wide;
  int narrow;
  for (int cancelled = 0; cancelled < 2; ++cancelled) {
    MPI_Status_set_cancelled(&status, cancelled);
    MPI_Status_set_elements_x(&status, MPI_SHORT, huge);
    MPI_Get_count_c(&status, MPI_SHORT, &wide);
    CHECK_EQ(wide, huge);
    MPI_Get_elements_c(&status, MPI_BYTE, &wide);
    CHECK_EQ(wide, 2 * huge);
    MPI_Get_count(&status, MPI_SHORT, &narrow);
    CHECK_EQ(narrow, MPI_UNDEFINED);
    MPI_Test_cancelled(&status, &narrow);
    CHECK_EQ(narrow, cancelled);
  }
}

static void add(void* in, void* inout, MPI_Count* length, MPI_Datatype* type) {
  CHECK(*type == MPI_INT);
  for (MPI_Count i = 0; i < *length; ++i) ((int*)inout)[i] += ((int*)in)[i];
}

static void messages(void) {
  const int rank = world_rank();
  const MPI_Count counts[3] = {1, 1, 1};
  const MPI_Aint reversed[3] = {2, 1, 0};
  int all[3], value = -1;
  MPI_Sendrecv_c(&rank, 1, MPI_INT, (rank + 1) % 3, 0, &value, 1, MPI_INT, MPI_ANY_SOURCE, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK_EQ(value, (rank + 2) % 3);
  MPI_Allgatherv_c(&rank, 1, MPI_INT, all, counts, reversed, MPI_INT, MPI_COMM_WORLD);
  CHECK(all[0] == 2 && all[1] == 1 && all[2] == 0);

  MPI_Op op;
  MPI_Request request;
  MPI_Op_create_c(add, 1, &op);
  MPI_Ireduce_scatter_c(all, &value, counts, MPI_INT, op, MPI_COMM_WORLD, &request);
  MPI_Op_free(&op);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(value, 3 * (2 - rank));
}

static MPI_Count elements_seen;

static void count_elements(void* in, void* inout, int* length, MPI_Datatype* type) {
  (void)type;
  CHECK(*length > 0);
  CHECK_EQ((MPI_Aint)in - 4096, 2 * elements_seen);
  CHECK_EQ((MPI_Aint)inout - (MPI_Aint)in, 2 * huge);
  elements_seen += *length;
}

// An operator that takes an int gets a long array in pieces. This one touches no memory.
static void narrow_operator(void) {
  MPI_Op op;
  MPI_Op_create(count_elements, 1, &op);
  MPI_Reduce_local_c((void*)4096, (void*)(4096 + 2 * huge), huge, MPI_SHORT, op);
  CHECK_EQ(elements_seen, huge);
  MPI_Op_free(&op);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  sizes();
  statuses();
  messages();
  narrow_operator();
  return MPI_Finalize();
}
