// Displacements beyond 32 bits, and a reduction on a datatype whose two items are that far apart.
// ranks: 3
#include <sys/mman.h>

#include "support.h"

#define MPI_Alltoallv_c_init MPI_Alltoallv_init_c
#define MPI_Allgatherv_c_init MPI_Allgatherv_init_c

static const MPI_Aint far = (MPI_Aint)5 << 30;

// Pages that are never touched cost nothing.
static char* reserve(int blocks) {
  char* memory = mmap(NULL, far * blocks, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

static void test_displacements(Form form) {
  const int size = world_size();
  char* out = reserve(size);
  char* in = reserve(size);
  MPI_Count counts[RANKS_MAX];
  MPI_Aint places[RANKS_MAX];
  for (int rank = 0; rank < size; ++rank) {
    counts[rank] = 1;
    places[rank] = rank * far;
    out[places[rank]] = (char)(10 * world_rank() + rank);
  }
  CALL(form, Alltoallv_c, Ialltoallv_c, out, counts, places, MPI_CHAR, in, counts, places, MPI_CHAR,
       MPI_COMM_WORLD);
  for (int rank = 0; rank < size; ++rank) CHECK_EQ(in[places[rank]], 10 * rank + world_rank());
  CALL(form, Allgatherv_c, Iallgatherv_c, out, 1, MPI_CHAR, in, counts, places, MPI_CHAR,
       MPI_COMM_WORLD);
  for (int rank = 0; rank < size; ++rank) CHECK_EQ(in[places[rank]], 10 * rank);
  munmap(out, far * size);
  munmap(in, far * size);
}

static void add_both(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)type;
  CHECK_EQ(*count, 1);
  ((unsigned char*)inout)[0] += ((unsigned char*)in)[0];
  ((unsigned char*)inout)[far] += ((unsigned char*)in)[far];
}

static void test_sparse_reduction(void) {
  MPI_Datatype type;
  MPI_Op op;
  MPI_Type_create_hvector(2, 1, far, MPI_CHAR, &type);
  MPI_Type_commit(&type);
  MPI_Op_create(add_both, 1, &op);
  char* data = reserve(2);
  data[0] = 1;
  data[far] = 2;
  MPI_Allreduce(MPI_IN_PLACE, data, 1, type, op, MPI_COMM_WORLD);
  CHECK_EQ(data[0], world_size());
  CHECK_EQ(data[far], 2 * world_size());
  munmap(data, far * 2);
  MPI_Op_free(&op);
  MPI_Type_free(&type);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (Form form = BLOCKING; form < FORMS; ++form) test_displacements(form);
  test_sparse_reduction();
  MPI_Finalize();
}
