// Handles stay good while their table grows, also for threads that only ask questions.
// ranks: 1
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "check.h"

enum { type_count = 100000 };

static atomic_int growing = 1;
static MPI_Datatype triple;

// As an OpenMP thread would, although the level is MPI_THREAD_FUNNELED.
static void* ask(void* unused) {
  do {
    int size = 0, rank = -1, is_main = 1;
    MPI_Type_size(triple, &size);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Is_thread_main(&is_main);
    CHECK(size == 3 && rank == 0 && !is_main);
  } while (atomic_load(&growing));
  return unused;
}

static void many_types(void) {
  MPI_Datatype* types = malloc(type_count * sizeof(MPI_Datatype));
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < type_count; ++i) MPI_Type_contiguous(i, MPI_BYTE, &types[i]);
    for (int i = 0; i < type_count; ++i) {
      int size;
      MPI_Type_size(MPI_Type_f2c(MPI_Type_c2f(types[i])), &size);
      CHECK_EQ(size, i);
      MPI_Type_free(&types[i]);
    }
  }
  free(types);
}

// One object behind two handles.
static void shared_objects(void) {
  MPI_Group first, second, none;
  int size;
  MPI_Comm_group(MPI_COMM_WORLD, &first);
  MPI_Comm_group(MPI_COMM_WORLD, &second);
  MPI_Group_difference(first, second, &none);
  CHECK(none == MPI_GROUP_EMPTY);
  MPI_Group_free(&none);
  MPI_Group_free(&first);
  MPI_Group_size(second, &size);
  CHECK_EQ(size, 1);
  MPI_Group_free(&second);
  MPI_Group_size(MPI_GROUP_EMPTY, &size);
  CHECK_EQ(size, 0);
}

// Handles that the library makes for predefined objects are the header's.
static void predefined_types(void) {
  const MPI_Datatype named[] = {MPI_CHAR, MPI_INT, MPI_FLOAT_INT, MPI_LONG_DOUBLE_INT, MPI_COUNT};
  for (size_t i = 0; i < sizeof named / sizeof named[0]; ++i) {
    MPI_Datatype copy, original;
    MPI_Type_dup(named[i], &copy);
    MPI_Type_get_contents(copy, 0, 0, 1, NULL, NULL, &original);
    CHECK(original == named[i]);
    MPI_Type_free(&copy);
  }
}

int main(int argc, char** argv) {
  int provided;
  pthread_t thread;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Type_contiguous(3, MPI_BYTE, &triple);
  CHECK_EQ(pthread_create(&thread, NULL, ask, NULL), 0);
  many_types();
  atomic_store(&growing, 0);
  pthread_join(thread, NULL);
  MPI_Type_free(&triple);
  shared_objects();
  predefined_types();
  return MPI_Finalize();
}
