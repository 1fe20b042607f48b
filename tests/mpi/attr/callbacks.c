// Attributes on communicators and datatypes: when their callbacks run, and what those may do.
// ranks: 1 2
#include <string.h>

#include "check.h"

// An attribute's value is a one-letter string. Each deletion adds its letter here.
static char deleted[32];
static int copy_result = MPI_SUCCESS;
static int delete_result = MPI_SUCCESS;

static const char* take_deleted(void) {
  static char taken[sizeof deleted];
  memcpy(taken, deleted, sizeof deleted);
  memset(deleted, 0, sizeof deleted);
  return taken;
}

static int note_deletion(const char* value) {
  if (delete_result == MPI_SUCCESS) deleted[strlen(deleted)] = *value;
  return delete_result;
}

static const char* value_of(MPI_Comm comm, int keyval) {
  const char* value = NULL;
  int found = 0;
  CHECK_OK(MPI_Comm_get_attr(comm, keyval, &value, &found));
  return found ? value : "unset";
}

// The copy is the keyval's extra state, if it has any.
static int on_copy(MPI_Comm comm, int keyval, void* extra, void* value, void* copy, int* copied) {
  CHECK(value_of(comm, keyval) == value);
  *(void**)copy = extra;
  *copied = extra != NULL;
  return copy_result;
}

static int on_delete(MPI_Comm comm, int keyval, void* value, void* extra) {
  (void)extra;
  int finalized = 1;
  MPI_Finalized(&finalized);
  CHECK(!finalized);
  CHECK(value_of(comm, keyval) == value);
  return note_deletion(value);
}

static int new_keyval(MPI_Comm_copy_attr_function* copy_function, char* extra) {
  int keyval = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(copy_function, on_delete, &keyval, extra);
  return keyval;
}

static MPI_Comm new_comm(void) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  return comm;
}

static void copies_and_deletes(void) {
  int keys[] = {new_keyval(MPI_COMM_DUP_FN, NULL), new_keyval(MPI_COMM_NULL_COPY_FN, NULL),
                new_keyval(on_copy, "C"), new_keyval(on_copy, NULL)};
  char* values[] = {"a", "b", "c", "d"};
  MPI_Comm comm = new_comm();
  for (int i = 0; i < 4; ++i) MPI_Comm_set_attr(comm, keys[i], values[i]);

  MPI_Comm copy;
  MPI_Comm_split(comm, 0, 0, &copy);
  MPI_Comm_free(&copy);
  CHECK_STR(take_deleted(), "");

  // A duplicate has the values that there were when the call started.
  MPI_Request request;
  MPI_Comm_idup(comm, &copy, &request);
  MPI_Comm_set_attr(comm, keys[0], "e");
  CHECK_STR(take_deleted(), "a");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_STR(value_of(copy, keys[0]), "a");
  CHECK_STR(value_of(copy, keys[1]), "unset");
  MPI_Comm_free(&copy);
  CHECK_STR(take_deleted(), "Ca");

  MPI_Comm_delete_attr(comm, keys[1]);
  CHECK_OK(MPI_Comm_delete_attr(comm, keys[1]));
  CHECK_STR(take_deleted(), "b");

  // Freed keyvals go on working for the attributes that have them.
  const int stale = keys[0];
  for (int i = 0; i < 4; ++i) MPI_Comm_free_keyval(&keys[i]);
  CHECK_EQ(keys[0], MPI_KEYVAL_INVALID);
  MPI_Comm_dup(comm, &copy);
  MPI_Comm_free(&comm);
  CHECK_STR(take_deleted(), "edc");
  MPI_Comm_free(&copy);
  CHECK_STR(take_deleted(), "eC");

  comm = new_comm();
  CHECK_CLASS(MPI_Comm_set_attr(comm, stale, "x"), MPI_ERR_KEYVAL);
  MPI_Comm_free(&comm);
}

static void passes_errors_on(void) {
  int good = new_keyval(MPI_COMM_DUP_FN, NULL);
  int failing = new_keyval(on_copy, "B");
  MPI_Comm comm = new_comm();
  MPI_Comm_set_attr(comm, good, "a");
  MPI_Comm_set_attr(comm, failing, "b");

  copy_result = MPI_ERR_QUOTA;
  MPI_Comm copy;
  CHECK_CLASS(MPI_Comm_dup(comm, &copy), MPI_ERR_QUOTA);
  CHECK_STR(take_deleted(), "a");
  MPI_Request request;
  CHECK_CLASS(MPI_Comm_idup(comm, &copy, &request), MPI_ERR_QUOTA);
  CHECK_STR(take_deleted(), "a");
  MPI_Barrier(comm);
  copy_result = MPI_SUCCESS;

  delete_result = MPI_ERR_IO;
  CHECK_CLASS(MPI_Comm_set_attr(comm, good, "x"), MPI_ERR_IO);
  CHECK_CLASS(MPI_Comm_delete_attr(comm, good), MPI_ERR_IO);
  CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_IO);
  delete_result = MPI_SUCCESS;
  CHECK_OK(MPI_Comm_free(&comm));
  CHECK_STR(take_deleted(), "ba");
  MPI_Comm_free_keyval(&good);
  MPI_Comm_free_keyval(&failing);
}

// As a library does that keeps a communicator of its own on the program's, and a link back.
static MPI_Comm inner;
static int inner_key;
static int outer_key;

static int free_inner(MPI_Comm comm, int keyval, void* value, void* extra) {
  (void)comm, (void)value, (void)extra;
  MPI_Barrier(inner);
  MPI_Comm_free(&inner);
  MPI_Comm_free_keyval(&keyval);
  return note_deletion("i");
}

static int unlink_outer(MPI_Comm comm, int keyval, void* outer, void* extra) {
  (void)comm, (void)extra;
  CHECK_OK(MPI_Comm_delete_attr(*(MPI_Comm*)outer, inner_key));
  MPI_Comm_free_keyval(&keyval);
  return note_deletion("o");
}

static void hang_a_library_on(MPI_Comm* outer) {
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_inner, &inner_key, NULL);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, unlink_outer, &outer_key, NULL);
  inner = new_comm();
  MPI_Comm_set_attr(*outer, inner_key, NULL);
  MPI_Comm_set_attr(inner, outer_key, outer);
}

static int on_type_delete(MPI_Datatype type, int keyval, void* value, void* extra) {
  (void)keyval, (void)extra;
  int size = 0;
  MPI_Type_size(type, &size);
  CHECK_EQ(size, sizeof(int));
  return note_deletion(value);
}

static void on_datatypes(void) {
  int keyval;
  MPI_Type_create_keyval(MPI_TYPE_DUP_FN, on_type_delete, &keyval, NULL);
  MPI_Type_set_attr(MPI_INT, keyval, "t");
  MPI_Datatype copy;
  MPI_Type_dup(MPI_INT, &copy);
  MPI_Type_delete_attr(MPI_INT, keyval);
  CHECK_STR(take_deleted(), "t");
  const char* value = NULL;
  int found = 0;
  MPI_Type_get_attr(copy, keyval, &value, &found);
  CHECK(found);
  CHECK_STR(value, "t");
  MPI_Type_free(&copy);
  CHECK_STR(take_deleted(), "t");

  MPI_Comm comm = new_comm();
  CHECK_CLASS(MPI_Comm_set_attr(comm, keyval, "x"), MPI_ERR_KEYVAL);
  MPI_Comm_free(&comm);
  MPI_Type_free_keyval(&keyval);
}

static int predefined(MPI_Comm comm, int keyval) {
  const int* value = NULL;
  int found = 0;
  MPI_Comm_get_attr(comm, keyval, &value, &found);
  CHECK(found);
  return *value;
}

static void predefined_attributes(void) {
  MPI_Comm comm = new_comm();
  const int tag = predefined(comm, MPI_TAG_UB);
  CHECK(tag >= 32767);
  CHECK_OK(MPI_Sendrecv(NULL, 0, MPI_INT, world_rank(), tag, NULL, 0, MPI_INT, world_rank(), tag,
                        comm, MPI_STATUS_IGNORE));
  CHECK_EQ(predefined(MPI_COMM_WORLD, MPI_HOST), MPI_PROC_NULL);
  CHECK_EQ(predefined(MPI_COMM_WORLD, MPI_IO), MPI_ANY_SOURCE);
  CHECK_EQ(predefined(MPI_COMM_WORLD, MPI_WTIME_IS_GLOBAL), 0);
  CHECK_EQ(predefined(MPI_COMM_WORLD, MPI_APPNUM), 0);
  CHECK(predefined(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE) >= world_size());
  CHECK_EQ(predefined(MPI_COMM_WORLD, MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
  CHECK_CLASS(MPI_Comm_set_attr(comm, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);
  CHECK_CLASS(MPI_Comm_delete_attr(comm, MPI_TAG_UB), MPI_ERR_KEYVAL);
  MPI_Comm_free(&comm);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  copies_and_deletes();
  passes_errors_on();
  on_datatypes();
  predefined_attributes();
  MPI_Comm outer = new_comm();
  MPI_Comm outer_copy = outer;
  hang_a_library_on(&outer_copy);
  MPI_Comm_free(&outer);
  CHECK_STR(take_deleted(), "oi");

  const int first = new_keyval(MPI_COMM_NULL_COPY_FN, NULL);
  const int second = new_keyval(MPI_COMM_NULL_COPY_FN, NULL);
  MPI_Comm self = MPI_COMM_SELF;
  MPI_Comm_set_attr(self, second, "1");
  hang_a_library_on(&self);
  MPI_Comm_set_attr(self, first, "2");
  MPI_Comm_set_attr(MPI_COMM_WORLD, first, "w");
  MPI_Finalize();
  CHECK_STR(take_deleted(), "2oi1w");
}
