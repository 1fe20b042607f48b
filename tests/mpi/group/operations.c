// Every group call, and the special ranks and the empty group that each ABI numbers its own way.
// ranks: 4
#include <stddef.h>

#include "check.h"

static MPI_Group world;

// `expected` has a digit for each member: its rank in the world.
static void check_and_free(MPI_Group* group, const char* expected) {
  const int ranks[] = {0, 1, 2, 3};
  int translated[4];
  int size = -1;
  MPI_Group_size(*group, &size);
  MPI_Group_translate_ranks(*group, size, ranks, world, translated);
  char digits[5] = {0};
  int own = MPI_UNDEFINED;
  for (int i = 0; i < size; ++i) {
    digits[i] = (char)('0' + translated[i]);
    if (translated[i] == world_rank()) own = i;
  }
  CHECK_STR(digits, expected);
  int rank = -1;
  MPI_Group_rank(*group, &rank);
  CHECK_EQ(rank, own);
  CHECK_EQ(*group == MPI_GROUP_EMPTY, size == 0);
  MPI_Group_free(group);
  CHECK(*group == MPI_GROUP_NULL);
}

static void selections(void) {
  MPI_Group group;
  MPI_Group_excl(world, 2, (int[]){2, 0}, &group);
  check_and_free(&group, "13");
  MPI_Group_incl(world, 0, NULL, &group);
  check_and_free(&group, "");
  MPI_Group_excl(world, 0, NULL, &group);
  check_and_free(&group, "0123");
  int ranges[][3] = {{3, 0, -2}, {0, 0, 1}};
  MPI_Group_range_incl(world, 2, ranges, &group);
  check_and_free(&group, "310");
  MPI_Group_range_excl(world, 2, ranges, &group);
  check_and_free(&group, "2");
}

static void set_operations(void) {
  MPI_Group a;
  MPI_Group b;
  MPI_Group group;
  int result = -1;
  MPI_Group_incl(world, 3, (int[]){3, 0, 2}, &a);
  MPI_Group_incl(world, 3, (int[]){2, 1, 3}, &b);
  MPI_Group_union(a, b, &group);
  MPI_Group_compare(group, world, &result);
  CHECK_EQ(result, MPI_SIMILAR);
  check_and_free(&group, "3021");
  MPI_Group_intersection(a, b, &group);
  check_and_free(&group, "32");
  MPI_Group_difference(a, b, &group);
  check_and_free(&group, "0");
  MPI_Group_difference(a, world, &group);
  check_and_free(&group, "");
  MPI_Group_union(MPI_GROUP_EMPTY, b, &group);
  MPI_Group_compare(group, b, &result);
  CHECK_EQ(result, MPI_IDENT);
  check_and_free(&group, "213");
  MPI_Group_compare(a, b, &result);
  CHECK_EQ(result, MPI_UNEQUAL);

  int translated[3];
  MPI_Group_translate_ranks(a, 3, (int[]){0, MPI_PROC_NULL, 1}, b, translated);
  CHECK_EQ(translated[0], 2);
  CHECK_EQ(translated[1], MPI_PROC_NULL);
  CHECK_EQ(translated[2], MPI_UNDEFINED);
  check_and_free(&a, "302");
  check_and_free(&b, "213");
}

static void outlives_its_communicator(void) {
  MPI_Comm comm;
  MPI_Group first;
  MPI_Group second;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank(), &comm);
  MPI_Comm_group(comm, &first);
  MPI_Comm_group(comm, &second);
  MPI_Comm_free(&comm);
  check_and_free(&first, "3210");
  check_and_free(&second, "3210");
}

static void refuses_mistakes(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Group group;
  int rank = 4;
  CHECK_CLASS(MPI_Group_incl(world, 1, &rank, &group), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Group_translate_ranks(world, 1, &rank, world, &rank), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Group_excl(world, 2, (int[]){1, 1}, &group), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{0, 3, 0}}, &group), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Group_size(MPI_GROUP_NULL, &rank), MPI_ERR_GROUP);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  selections();
  set_operations();
  outlives_its_communicator();
  refuses_mistakes();
  MPI_Group_free(&world);
  MPI_Finalize();
}
