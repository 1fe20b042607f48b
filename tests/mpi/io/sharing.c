// The shared file pointer, ordered access, appending, and atomic mode.
// ranks: 1 4
#include "files.h"

enum { RECORDS = 60, BLOCKS = 300 };

static void shared_pointer(MPI_File file, const char* path) {
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  for (int i = 0; i < RECORDS; ++i) {
    const int record[] = {world_rank(), i};
    MPI_File_write_shared(file, record, 2, MPI_INT, MPI_STATUS_IGNORE);
  }
  const int own[] = {world_rank(), world_rank(), world_rank(), world_rank()};
  MPI_File_write_ordered(file, own, world_rank() + 1, MPI_INT, MPI_STATUS_IGNORE);

  int all[4 * 2 * RECORDS + 10], next[4] = {0};
  const int records_end = world_size() * 2 * RECORDS;
  const int end = records_end + world_size() * (world_size() + 1) / 2;
  CHECK_EQ(read_plainly(path, all, sizeof all), end * sizeof(int));
  for (int at = 0; at < records_end; at += 2) CHECK_EQ(all[at + 1], next[all[at]]++);
  for (int rank = 0, at = records_end; rank < world_size(); ++rank) {
    for (int i = 0; i <= rank; ++i) CHECK_EQ(all[at++], rank);
  }
  MPI_Offset position = 0;
  MPI_File_get_position_shared(file, &position);
  CHECK_EQ(position, end);

  MPI_File_seek_shared(file, records_end - end, MPI_SEEK_CUR);
  MPI_File_read_ordered_begin(file, all, world_rank() + 1, MPI_INT);
  MPI_File_read_ordered_end(file, all, MPI_STATUS_IGNORE);
  CHECK_EQ(all[world_rank()], world_rank());

  MPI_File appending;
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_WRONLY | MPI_MODE_APPEND, MPI_INFO_NULL,
                         &appending));
  MPI_File_get_position(appending, &position);
  CHECK_EQ(position, end * sizeof(int));
  MPI_File_get_position_shared(appending, &position);
  CHECK_EQ(position, end * sizeof(int));
  MPI_File_close(&appending);
}

// Each write is many system calls, and still nobody sees a part of one.
static void atomic_mode(MPI_File file) {
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_INT, 0, 3 * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  MPI_File_set_size(file, 0);
  MPI_File_preallocate(file, sizeof(int) * 3 * BLOCKS);
  MPI_File_set_view(file, 0, MPI_INT, spaced, "native", MPI_INFO_NULL);
  MPI_File_set_atomicity(file, 1);
  int values[BLOCKS];
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < BLOCKS; ++i) values[i] = 100 * round + world_rank();
    MPI_File_write_at(file, 0, values, BLOCKS, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, values, BLOCKS, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < BLOCKS; ++i) CHECK_EQ(values[i], values[0]);
  }
  MPI_File_sync(file);
  MPI_Type_free(&spaced);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const char* path = new_path();
  MPI_File file = open_scratch(path, MPI_INFO_NULL);
  shared_pointer(file, path);
  atomic_mode(file);
  MPI_File_close(&file);
  MPI_Finalize();
}
