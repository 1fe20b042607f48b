// Versions, names, time, memory and addresses, and what works outside MPI_Init and MPI_Finalize.
// ranks: 1
#include <string.h>
#include <unistd.h>

#include "check.h"

static void expect_state(int initialized, int finalized) {
  int flag = -1;
  MPI_Initialized(&flag);
  CHECK_EQ(flag, initialized);
  MPI_Finalized(&flag);
  CHECK_EQ(flag, finalized);
}

static void at_any_time(void) {
  static char words[MPI_MAX_LIBRARY_VERSION_STRING];
  int major, minor, length, flag;
  MPI_Get_version(&major, &minor);
#ifdef OPEN_MPI
  CHECK(major == 3 && minor == 1);
#else
  CHECK(major == 5 && minor == 0);
#endif
  MPI_Get_library_version(words, &length);
  CHECK(strncmp(words, "Shoal ", 6) == 0 && length == (int)strlen(words));
  MPI_Error_string(MPI_ERR_TRUNCATE, words, &length);
  CHECK(length > 0);

  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "key", "value");
  length = 3;
  MPI_Info_get_string(info, "key", &length, words, &flag);
  CHECK(flag && length == 6);
  CHECK_STR(words, "va");
  MPI_Info_free(&info);
#ifdef MPI_ABI_VERSION
  MPI_Abi_get_version(&major, &minor);
  CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
  MPI_Abi_get_info(&info);
  MPI_Info_get(info, "mpi_count_size", 8, words, &flag);
  CHECK_STR(words, "8");
  MPI_Info_free(&info);
#endif
}

static void name_and_time(void) {
  char name[MPI_MAX_PROCESSOR_NAME], host[256], host_before[256];
  int length;
  do {  // until no move comes in between
    gethostname(host_before, sizeof host_before);
    MPI_Get_processor_name(name, &length);
    gethostname(host, sizeof host);
  } while (strcmp(host, host_before) != 0);
  CHECK_STR(name, host);
  CHECK_EQ(length, strlen(host));

  const double start = MPI_Wtime();
  usleep(2000);
  const double elapsed = MPI_Wtime() - start;
  CHECK(elapsed >= 0.002 && elapsed < 60);
  CHECK(MPI_Wtick() > 0 && MPI_Wtick() <= 0.01);
}

static void memory(void) {
  MPI_Info info;
  MPI_Aint first, last;
  char* block;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
  CHECK_OK(MPI_Alloc_mem(100, info, &block));
  memset(block, 1, 100);
  MPI_Get_address(block, &first);
  MPI_Get_address(block + 99, &last);
  CHECK(first % 65536 == 0 && MPI_Aint_diff(last, first) == 99 && MPI_Aint_add(first, 99) == last);
  CHECK_OK(MPI_Free_mem(block));

  MPI_Info_set(info, "mpi_minimum_memory_alignment", "48");
  CHECK_CLASS(MPI_Alloc_mem(100, info, &block), MPI_ERR_INFO_VALUE);
  CHECK_CLASS(MPI_Alloc_mem(-1, MPI_INFO_NULL, &block), MPI_ERR_ARG);
  CHECK_OK(MPI_Alloc_mem(0, MPI_INFO_NULL, &block));
  CHECK_OK(MPI_Free_mem(block));
  MPI_Info_free(&info);
}

#ifdef MPI_LB
// What the standard has removed, and MPICH's ABI still has.
static void removed_calls(void) {
  int lengths[3] = {1, 1, 1};
  MPI_Aint offsets[3] = {-4, 0, 12}, lower, upper, extent;
  MPI_Datatype types[3] = {MPI_LB, MPI_INT, MPI_UB}, type;
  MPI_Type_struct(3, lengths, offsets, types, &type);
  MPI_Type_lb(type, &lower);
  MPI_Type_ub(type, &upper);
  MPI_Type_extent(type, &extent);
  CHECK(lower == -4 && upper == 12 && extent == 16);
  MPI_Type_free(&type);

  MPI_Errhandler handler;
  MPI_Errhandler_get(MPI_COMM_SELF, &handler);
  CHECK(handler == MPI_ERRORS_RETURN);
}
#endif

static int deletions;

static int on_finalize(MPI_Comm comm, int keyval, void* value, void* state) {
  (void)keyval, (void)value, (void)state;
  CHECK(comm == MPI_COMM_SELF);
  expect_state(1, 0);
  ++deletions;
  return MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  int provided, level, is_main, keyval;
  expect_state(0, 0);
  at_any_time();
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  expect_state(1, 0);
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  CHECK(provided == MPI_THREAD_SERIALIZED && level == provided && is_main);

  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  at_any_time();
  name_and_time();
  memory();
#ifdef MPI_LB
  removed_calls();
#endif

  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, on_finalize, &keyval, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
  CHECK_EQ(MPI_Finalize(), MPI_SUCCESS);
  CHECK_EQ(deletions, 1);
  expect_state(1, 1);
  at_any_time();
  return 0;
}
