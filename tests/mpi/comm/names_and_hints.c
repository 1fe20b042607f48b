// A communicator's name and info hints, and which of them a duplicate gets.
// ranks: 2
#include <string.h>

#include "check.h"

static const char* name_of(MPI_Comm comm) {
  static char name[MPI_MAX_OBJECT_NAME];
  int length = -1;
  MPI_Comm_get_name(comm, name, &length);
  CHECK_EQ(length, strlen(name));
  return name;
}

static const char* hint_of(MPI_Comm comm, const char* key) {
  static char value[64];
  int length = sizeof value;
  int found = 0;
  MPI_Info info;
  MPI_Comm_get_info(comm, &info);
  MPI_Info_get_string(info, key, &length, value, &found);
  MPI_Info_free(&info);
  return found ? value : "absent";
}

static void names(void) {
  CHECK_STR(name_of(MPI_COMM_WORLD), "MPI_COMM_WORLD");
  CHECK_STR(name_of(MPI_COMM_SELF), "MPI_COMM_SELF");
  CHECK_STR(name_of(MPI_COMM_NULL), "MPI_COMM_NULL");
  char type_name[MPI_MAX_OBJECT_NAME];
  int length = 0;
  MPI_Type_get_name(MPI_DATATYPE_NULL, type_name, &length);
  CHECK_STR(type_name, "MPI_DATATYPE_NULL");
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  CHECK_STR(name_of(comm), "");
  MPI_Comm_set_name(comm, " halo exchange");
  CHECK_STR(name_of(comm), " halo exchange");
  char long_name[2 * MPI_MAX_OBJECT_NAME] = {0};
  memset(long_name, 'x', sizeof long_name - 1);
  MPI_Comm_set_name(comm, long_name);
  CHECK_EQ(strlen(name_of(comm)), MPI_MAX_OBJECT_NAME - 1);
  MPI_Comm_free(&comm);
}

static void hints(void) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_assert_no_any_tag", " true ");
  MPI_Info_set(info, "mpi_assert_exact_length", "perhaps");
  MPI_Info_set(info, "unheard_of", "true");
  MPI_Comm comms[3];
  MPI_Request request;
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comms[0]);
  MPI_Comm_idup_with_info(MPI_COMM_WORLD, info, &comms[1], &request);
  MPI_Info_delete(info, "mpi_assert_no_any_tag");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int i = 0; i < 2; ++i) {
    CHECK_STR(hint_of(comms[i], "mpi_assert_no_any_tag"), "true");
    CHECK_STR(hint_of(comms[i], "mpi_assert_exact_length"), "false");
    CHECK_STR(hint_of(comms[i], "unheard_of"), "absent");
  }

  MPI_Info_set(info, "mpi_assert_allow_overtaking", "true");
  MPI_Comm_set_info(comms[0], info);
  CHECK_STR(hint_of(comms[0], "mpi_assert_allow_overtaking"), "true");
  CHECK_STR(hint_of(comms[0], "mpi_assert_no_any_tag"), "true");
  MPI_Comm_dup(comms[0], &comms[2]);
  CHECK_STR(hint_of(comms[2], "mpi_assert_no_any_tag"), "false");
  for (int i = 0; i < 3; ++i) MPI_Comm_free(&comms[i]);
  MPI_Info_free(&info);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  names();
  hints();
  MPI_Finalize();
}
