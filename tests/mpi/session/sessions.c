// Sessions before, beside and after the world model, and communicators made from their groups.
// ranks: 1 4
// abi: standard openmpi
#include "check.h"

static int heard = 0;
static void count_errors(MPI_Session* session, int* code, ...) {
  (void)session;
  heard += *code == MPI_ERR_ARG;
}

static MPI_Group group_of(MPI_Session session, const char* name) {
  MPI_Group group;
  CHECK_OK(MPI_Group_from_session_pset(session, name, &group));
  return group;
}

static int sum_over(MPI_Comm comm, int value) {
  int sum = 0;
  MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm);
  MPI_Comm_free(&comm);
  return sum;
}

static void process_sets(MPI_Session session) {
  int count = 0, length = 0;
  char name[MPI_MAX_PSET_NAME_LEN];
  MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
  CHECK_EQ(count, 2);
  MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &length, NULL);
  MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &length, name);
  CHECK_STR(name, "mpi://SELF");
  MPI_Info info;
  MPI_Session_get_pset_info(session, name, &info);
  MPI_Info_get_string(info, "mpi_size", &length, name, &count);
  CHECK_STR(name, "1");
  MPI_Info_free(&info);
  MPI_Group group;
  const int earlier = heard;
  CHECK_CLASS(MPI_Group_from_session_pset(session, "mpi://NOBODY", &group), MPI_ERR_ARG);
  CHECK_EQ(heard, earlier + 1);
}

// The even and the odd ranks each make one, under the same tag, and then one between them.
static void communicators(MPI_Session session) {
  MPI_Group all = group_of(session, "mpi://WORLD"), halves[2];
  int rank = 0, size = 0;
  MPI_Group_rank(all, &rank);
  MPI_Group_size(all, &size);
  MPI_Comm comm;
  MPI_Comm_create_from_group(all, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  CHECK_EQ(sum_over(comm, 1), size);
  if (size > 1) {
    MPI_Group_range_incl(all, 1, (int[][3]){{0, size - 1, 2}}, &halves[0]);
    MPI_Group_difference(all, halves[0], &halves[1]);
    MPI_Comm_create_from_group(halves[rank % 2], "half", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                               &comm);
    CHECK_EQ(sum_over(comm, rank), rank % 2 ? 4 : 2);
    MPI_Intercomm_create_from_groups(halves[rank % 2], 1, halves[1 - rank % 2], 1, "between",
                                     MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    CHECK_EQ(sum_over(comm, rank), rank % 2 ? 2 : 4);
    MPI_Group_free(&halves[0]);
    MPI_Group_free(&halves[1]);
  }
  MPI_Group_free(&all);
}

static void its_buffer_serves_what_stems_from_it(MPI_Session session) {
  MPI_Group self = group_of(session, "mpi://SELF");
  MPI_Comm comm, copy;
  MPI_Comm_create_from_group(self, "self", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  MPI_Comm_dup(comm, &copy);
  int value = 3;
  CHECK_CLASS(MPI_Bsend(&value, 1, MPI_INT, 0, 0, copy), MPI_ERR_BUFFER);
  MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
  CHECK_OK(MPI_Bsend(&value, 1, MPI_INT, 0, 0, copy));
  CHECK_OK(MPI_Recv(&value, 1, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE));
  MPI_Comm_free(&copy);
  MPI_Comm_free(&comm);
  MPI_Group_free(&self);
}

static void use_a_session(void) {
  MPI_Errhandler handler;
  MPI_Session session;
  MPI_Session_create_errhandler(count_errors, &handler);
  CHECK_OK(MPI_Session_init(MPI_INFO_NULL, handler, &session));
  MPI_Errhandler_free(&handler);
  process_sets(session);
  communicators(session);
  its_buffer_serves_what_stems_from_it(session);
  MPI_Session_finalize(&session);
  CHECK(session == MPI_SESSION_NULL);
}

int main(int argc, char** argv) {
  int flag = 1;
  use_a_session();
  use_a_session();
  MPI_Initialized(&flag);
  CHECK(!flag);
  MPI_Init(&argc, &argv);
  use_a_session();
  MPI_Finalize();
  MPI_Finalized(&flag);
  CHECK(flag);
  use_a_session();
}
