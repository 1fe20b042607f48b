// What opening and using a file refuses. A collective call fails on all ranks, or on none.
#include <string.h>

#include "files.h"

static int try_to_open(const char* path, int mode) {
  MPI_File file;
  const int code = MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, &file);
  CHECK(file == MPI_FILE_NULL);
  return code;
}

static void bad_views(MPI_File file) {
  MPI_Datatype falling;
  MPI_Type_create_indexed_block(2, 1, (int[]){3, 0}, MPI_INT, &falling);
  MPI_Type_commit(&falling);
  MPI_Datatype type = world_rank() == 1 ? falling : MPI_INT;
  CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL), MPI_ERR_IO);
  MPI_Type_free(&falling);
  CHECK_CLASS(MPI_File_set_view(file, -5, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
  CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "morse", MPI_INFO_NULL),
              MPI_ERR_UNSUPPORTED_DATAREP);
  CHECK_OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
}

// The aggregators find the device full, and the others hear of it.
static void a_full_disk(void) {
  MPI_File file;
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_INT, 0, world_size() * (MPI_Aint)sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
  MPI_File_set_view(file, world_rank() * (MPI_Offset)sizeof(int), MPI_INT, spaced, "native",
                    MPI_INFO_NULL);
  int values[8] = {0};
  CHECK_CLASS(MPI_File_write_all(file, values, 8, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
  CHECK_CLASS(MPI_File_read(file, values, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
  CHECK_OK(MPI_File_close(&file));
  MPI_Type_free(&spaced);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const char* path = new_path();
  CHECK_CLASS(try_to_open(path, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
  char words[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(MPI_ERR_NO_SUCH_FILE, words, &length);
  CHECK(strstr(words, path));
  CHECK_CLASS(try_to_open("/tmp", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
  CHECK_CLASS(try_to_open(path, MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE);
  CHECK_CLASS(try_to_open(path, world_rank() ? MPI_MODE_RDWR : MPI_MODE_WRONLY), MPI_ERR_NOT_SAME);
  CHECK_CLASS(MPI_File_delete(path, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
  MPI_Barrier(MPI_COMM_WORLD);

  MPI_File file = open_scratch(path, MPI_INFO_NULL);
  CHECK_CLASS(try_to_open(path, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL),
              MPI_ERR_FILE_EXISTS);
  CHECK_CLASS(try_to_open(world_rank() == 1 ? "/no/such" : path, MPI_MODE_RDONLY),
              MPI_ERR_NO_SUCH_FILE);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  bad_views(file);
  int value = 0;
  CHECK_CLASS(MPI_File_write(file, &value, 1, MPI_SHORT, MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK_CLASS(MPI_File_write_at(file, -1, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
  CHECK_CLASS(MPI_File_write_at(file, INT64_MAX, &value, 1, MPI_INT, MPI_STATUS_IGNORE),
              MPI_ERR_ARG);
  CHECK_CLASS(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
  CHECK_CLASS(MPI_File_read_all_end(file, &value, MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK_CLASS(MPI_File_set_size(file, world_rank()), MPI_ERR_NOT_SAME);

  MPI_File reading;
  CHECK_OK(MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL, MPI_INFO_NULL,
                         &reading));
  CHECK_CLASS(MPI_File_write_shared(reading, &value, 1, MPI_INT, MPI_STATUS_IGNORE),
              MPI_ERR_READ_ONLY);
  CHECK_CLASS(MPI_File_seek(reading, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
  CHECK_OK(MPI_File_close(&reading));
  CHECK_OK(MPI_File_close(&file));
  a_full_disk();
  MPI_Finalize();
}
