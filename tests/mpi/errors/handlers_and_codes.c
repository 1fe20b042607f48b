// Error handlers on communicators, and the classes, codes and strings that a program adds.
// ranks: 2
#include <string.h>

#include "check.h"

static int calls;
static int last_code;
static MPI_Comm last_comm;

static void note_error(MPI_Comm* comm, int* code, ...) {
  ++calls;
  last_comm = *comm;
  last_code = *code;
}

static const char* string_of(int code) {
  static char string[MPI_MAX_ERROR_STRING];
  int length = -1;
  CHECK_OK(MPI_Error_string(code, string, &length));
  CHECK_EQ(length, strlen(string));
  return string;
}

static void check_handler(MPI_Comm comm, MPI_Errhandler expected) {
  MPI_Errhandler handler;
  MPI_Comm_get_errhandler(comm, &handler);
  CHECK(handler == expected);
  MPI_Errhandler_free(&handler);
  CHECK(handler == MPI_ERRHANDLER_NULL);
}

static void handlers_are_inherited_and_outlive_their_handles(void) {
  check_handler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  check_handler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler handler;
  MPI_Comm comms[5];
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
  MPI_Comm_set_errhandler(comms[0], handler);
  check_handler(comms[0], handler);
  MPI_Errhandler_free(&handler);

  MPI_Comm_dup(comms[0], &comms[1]);
  MPI_Comm_split(comms[1], world_rank(), 0, &comms[2]);
  MPI_Intercomm_create(comms[2], 0, MPI_COMM_WORLD, 1 - world_rank(), 0, &comms[3]);
  MPI_Intercomm_merge(comms[3], 0, &comms[4]);
  for (int i = 0; i < 5; ++i) {
    CHECK_CLASS(MPI_Send(NULL, 0, MPI_INT, 99, 0, comms[i]), MPI_ERR_RANK);
    CHECK_EQ(calls, 2 * i + 1);
    CHECK(last_comm == comms[i]);
    CHECK_CLASS(last_code, MPI_ERR_RANK);
    CHECK_OK(MPI_Comm_call_errhandler(comms[i], MPI_ERR_IO));
    CHECK_EQ(last_code, MPI_ERR_IO);
    MPI_Comm_free(&comms[i]);
  }
  check_handler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

static void each_class_has_its_own_string(void) {
  static char strings[MPI_ERR_IN_STATUS + 1][MPI_MAX_ERROR_STRING];
  for (int error_class = MPI_SUCCESS; error_class <= MPI_ERR_IN_STATUS; ++error_class) {
    CHECK_CLASS(error_class, error_class);
    memcpy(strings[error_class], string_of(error_class), MPI_MAX_ERROR_STRING);
    CHECK(strings[error_class][0] != '\0');
    for (int i = 0; i < error_class; ++i) CHECK(strcmp(strings[i], strings[error_class]) != 0);
  }
}

static int last_used_code(void) {
  const int* value = NULL;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &found);
  CHECK(found);
  return *value;
}

static void adds_and_removes(int early_class) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  int error_class = 0;
  int code = 0;
  int rank_code = 0;
  MPI_Add_error_class(&error_class);
  MPI_Add_error_code(error_class, &code);
  MPI_Add_error_code(MPI_ERR_RANK, &rank_code);
  CHECK(error_class > MPI_ERR_LASTCODE && error_class != early_class);
  CHECK_EQ(last_used_code(), error_class);
  CHECK_CLASS(error_class, error_class);
  CHECK_CLASS(code, error_class);
  CHECK_CLASS(rank_code, MPI_ERR_RANK);
  CHECK_STR(string_of(code), "");
  MPI_Add_error_string(code, "first");
  MPI_Add_error_string(code, "the mesh is {} tangled");
  CHECK_STR(string_of(code), "the mesh is {} tangled");
  CHECK_CLASS(MPI_Add_error_string(MPI_ERR_RANK, "mine"), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Add_error_code(code, &rank_code), MPI_ERR_ARG);

#if MPI_VERSION >= 5
  CHECK_CLASS(MPI_Remove_error_class(error_class), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Remove_error_code(code), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Remove_error_code(error_class), MPI_ERR_ARG);
  CHECK_OK(MPI_Remove_error_string(code));
  CHECK_CLASS(MPI_Remove_error_string(code), MPI_ERR_ARG);
  CHECK_OK(MPI_Remove_error_code(code));
  CHECK_OK(MPI_Remove_error_class(error_class));
  CHECK_CLASS(MPI_Error_class(code, &error_class), MPI_ERR_ARG);
  CHECK_EQ(last_used_code(), early_class);
#endif
}

int main(int argc, char** argv) {
  int early_class = 0;
  MPI_Add_error_class(&early_class);
  MPI_Add_error_string(early_class, "before the start");
  each_class_has_its_own_string();

  MPI_Init(&argc, &argv);
  handlers_are_inherited_and_outlive_their_handles();
  adds_and_removes(early_class);
  MPI_Finalize();
  CHECK_STR(string_of(early_class), "before the start");
}
