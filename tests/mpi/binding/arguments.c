// A bad argument gives the right class and a cause that names it, and leaves MPI usable. Arguments
// that do not matter on a rank may be anything.
// ranks: 1 3
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static void check_cause(int line, int code, int error_class, const char* words) {
  char string[MPI_MAX_ERROR_STRING];
  int length;
  check_class(__FILE__, line, words, code, error_class);
  CHECK_OK(MPI_Error_string(code, string, &length));
  CHECK_EQ(length, strlen(string));
  if (!strstr(string, words)) check_failed(__FILE__, line, "'%s' lacks '%s'", string, words);
}
#define REFUSED(call, error_class, words) check_cause(__LINE__, call, error_class, words)

static const MPI_Comm world = MPI_COMM_WORLD;
static int data[64];

static void point_to_point(void) {
  MPI_Request request;
  REFUSED(MPI_Send(data, -1, MPI_INT, 0, 0, world), MPI_ERR_COUNT, "MPI_Send: the count of buf");
  REFUSED(MPI_Send(NULL, 1, MPI_INT, 0, 0, world), MPI_ERR_BUFFER, "buf is a null pointer");
  REFUSED(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, world), MPI_ERR_BUFFER, "MPI_IN_PLACE");
  REFUSED(MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, world), MPI_ERR_TYPE, "MPI_DATATYPE_NULL");
  REFUSED(MPI_Send(data, 1, MPI_INT, world_size(), 0, world), MPI_ERR_RANK, "has ranks 0 to");
  REFUSED(MPI_Send(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, world), MPI_ERR_RANK, "dest is");
  REFUSED(MPI_Send(data, 1, MPI_INT, 0, MPI_ANY_TAG, world), MPI_ERR_TAG, "tag is");
  REFUSED(MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM, "MPI_COMM_NULL");
  REFUSED(MPI_Send_c(data, LLONG_MAX / 2, MPI_INT, 0, 0, world), MPI_ERR_COUNT, "too large");
  REFUSED(MPI_Irecv(data, 1, MPI_INT, MPI_ROOT, 0, world, &request), MPI_ERR_RANK, "source is");
  REFUSED(MPI_Irecv(data, 1, MPI_INT, 0, -7, world, &request), MPI_ERR_TAG, "tag is -7");
  REFUSED(MPI_Irecv(data, 1, MPI_INT, 0, 0, world, NULL), MPI_ERR_ARG, "request is a null");
  REFUSED(MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE), MPI_ERR_COUNT, "count is -1");
  REFUSED(MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, data), MPI_ERR_ARG, "MPI_STATUS_IGNORE");
  CHECK_OK(MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, world));
}

static void handles(void) {
  MPI_Datatype type, stale_type;
  MPI_Type_contiguous(2, MPI_INT, &type);
  REFUSED(MPI_Bcast(data, 1, type, 0, world), MPI_ERR_TYPE, "MPI_Type_commit");
  stale_type = type;
  MPI_Type_free(&type);
  CHECK(type == MPI_DATATYPE_NULL);
  REFUSED(MPI_Type_size(stale_type, data), MPI_ERR_TYPE, "it was freed");

  MPI_Request request, stale_request;
  MPI_Recv_init(data, 1, MPI_INT, 0, 0, world, &request);
  stale_request = request;
  MPI_Request_free(&request);
  REFUSED(MPI_Wait(&stale_request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "no request");
  REFUSED(MPI_Start(&request), MPI_ERR_REQUEST, "MPI_REQUEST_NULL");

  MPI_Group group;
  MPI_Comm_group(world, &group);
  REFUSED(MPI_Comm_size((MPI_Comm)group, data), MPI_ERR_COMM, "another kind");
  REFUSED(MPI_Comm_size((MPI_Comm)MPI_INT, data), MPI_ERR_COMM, "another kind");
  REFUSED(MPI_Comm_size((MPI_Comm)0, data), MPI_ERR_COMM, "never set");
  REFUSED(MPI_Type_size((MPI_Datatype)world, data), MPI_ERR_TYPE, "another kind");
  REFUSED(MPI_Type_size((MPI_Datatype)-1, data), MPI_ERR_TYPE, "no datatype");
  MPI_Group_free(&group);

  MPI_Comm comm = world;
  MPI_Op op = MPI_SUM;
  MPI_Info info = MPI_INFO_ENV;
  type = MPI_DOUBLE_INT;
  REFUSED(MPI_Comm_free(&comm), MPI_ERR_COMM, "predefined");
  REFUSED(MPI_Op_free(&op), MPI_ERR_OP, "predefined");
  REFUSED(MPI_Info_free(&info), MPI_ERR_INFO, "predefined");
  REFUSED(MPI_Type_free(&type), MPI_ERR_TYPE, "predefined");
  CHECK(comm == world && op == MPI_SUM && info == MPI_INFO_ENV && type == MPI_DOUBLE_INT);
}

static void other_arguments(void) {
  MPI_Comm comm;
  MPI_Datatype type;
  const MPI_Aint offsets[2] = {0, 8};
  const int lengths[2] = {1, 1};
  const MPI_Datatype types[2] = {MPI_INT, MPI_DATATYPE_NULL};
  REFUSED(MPI_Comm_rank(world, NULL), MPI_ERR_ARG, "null pointer");
  REFUSED(MPI_Comm_set_name(world, NULL), MPI_ERR_ARG, "comm_name");
  REFUSED(MPI_Comm_split_type(world, 12345, 0, MPI_INFO_NULL, &comm), MPI_ERR_ARG, "12345");
  REFUSED(MPI_Type_indexed(2, NULL, lengths, MPI_INT, &type), MPI_ERR_ARG, "blocklengths");
  REFUSED(MPI_Type_create_struct(2, lengths, offsets, types, &type), MPI_ERR_TYPE, "types[1]");
  REFUSED(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM, "MPI_Barrier");
  REFUSED(MPI_Bcast(data, 1, MPI_INT, MPI_ROOT, world), MPI_ERR_ROOT, "root is");
  REFUSED(MPI_Bcast(data, 1, MPI_INT, world_size(), world), MPI_ERR_ROOT, "root is");
  REFUSED(MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_OP_NULL, world), MPI_ERR_OP, "OP_NULL");
  REFUSED(MPI_Allreduce(data, NULL, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER, "recvbuf");
  REFUSED(MPI_Allgatherv(data, 1, MPI_INT, data + 1, NULL, lengths, MPI_INT, world), MPI_ERR_ARG,
          "counts");
  REFUSED(MPI_Init(NULL, NULL), MPI_ERR_OTHER, "already");
}

static void what_does_not_matter(void) {
  const int rank = world_rank(), size = world_size();
  const MPI_Datatype junk = (MPI_Datatype)12345;
  int own = rank + 1, sum = 0;
  if (rank == 0) {
    const int counts[3] = {1, 1, 1}, displacements[3] = {0, 1, 2};
    data[0] = own;
    CHECK_OK(MPI_Gatherv(MPI_IN_PLACE, -1, junk, data, counts, displacements, MPI_INT, 0, world));
    for (int i = 0; i < size; ++i) CHECK_EQ(data[i], i + 1);
    CHECK_OK(MPI_Scatter(data, 1, MPI_INT, MPI_IN_PLACE, -1, junk, 0, world));
    CHECK_OK(MPI_Reduce(&own, &sum, 1, MPI_INT, MPI_SUM, 0, world));
    CHECK_EQ(sum, size * (size + 1) / 2);
  } else {
    CHECK_OK(MPI_Gatherv(&own, 1, MPI_INT, NULL, NULL, NULL, junk, 0, world));
    CHECK_OK(MPI_Scatter(NULL, -1, junk, &sum, 1, MPI_INT, 0, world));
    CHECK_EQ(sum, own);
    CHECK_OK(MPI_Reduce(&own, NULL, 1, MPI_INT, MPI_SUM, 0, world));
  }
  CHECK_OK(MPI_Exscan(&own, rank == 0 ? NULL : &sum, 1, MPI_INT, MPI_SUM, world));
  if (rank > 0) CHECK_EQ(sum, rank * (rank + 1) / 2);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  point_to_point();
  handles();
  other_arguments();
  what_does_not_matter();
  return MPI_Finalize();
}
