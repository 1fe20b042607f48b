// A nonblocking collective call on a file is local: each rank makes it only once the rank before
// has returned from its own.
// ranks: 2 4
#include "files.h"

enum { VALUES = 500 };

typedef enum { WRITE, WRITE_AT, READ, READ_AT } Call;

static void in_turn(MPI_File file, Call call, int* values) {
  const int rank = world_rank();
  MPI_Request request;
  MPI_Status status;
  MPI_File_seek(file, 0, MPI_SEEK_SET);
  if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (call == WRITE) MPI_File_iwrite_all(file, values, VALUES, MPI_INT, &request);
  if (call == WRITE_AT) MPI_File_iwrite_at_all(file, 0, values, VALUES, MPI_INT, &request);
  if (call == READ) MPI_File_iread_all(file, values, VALUES, MPI_INT, &request);
  if (call == READ_AT) MPI_File_iread_at_all(file, 0, values, VALUES, MPI_INT, &request);
  if (rank + 1 < world_size()) MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, &status);
  CHECK_EQ(count_in(&status, MPI_INT), VALUES);
}

static void write_and_read(MPI_File file, const char* path, Call writing, Call reading, int first) {
  int values[VALUES], all[4 * VALUES];
  for (int i = 0; i < VALUES; ++i) values[i] = first + i * world_size() + world_rank();
  in_turn(file, writing, values);
  CHECK_EQ(read_plainly(path, all, sizeof all), world_size() * sizeof values);
  for (int i = 0; i < world_size() * VALUES; ++i) CHECK_EQ(all[i], first + i);
  in_turn(file, reading, all);
  for (int i = 0; i < VALUES; ++i) CHECK_EQ(all[i], values[i]);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const char* path = new_path();
  MPI_File file = open_scratch(path, MPI_INFO_NULL);
  // A blocking call would take this view to aggregators.
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_INT, 0, world_size() * (MPI_Aint)sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  MPI_File_set_view(file, world_rank() * (MPI_Offset)sizeof(int), MPI_INT, spaced, "native",
                    MPI_INFO_NULL);
  for (int atomic = 0; atomic < 2; ++atomic) {
    MPI_File_set_atomicity(file, atomic);
    write_and_read(file, path, WRITE, READ, 10 * atomic + 1);
    write_and_read(file, path, WRITE_AT, READ_AT, 10 * atomic + 2);
  }
  MPI_Type_free(&spaced);
  MPI_File_close(&file);
  MPI_Finalize();
}
