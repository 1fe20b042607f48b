// external32 and a representation of the program's own, byte for byte.
#include <string.h>

#include "files.h"

// A long has four bytes there, so the view's strides shrink with it.
static void external32(MPI_File file, const char* path) {
  MPI_Datatype column;
  const int sizes[] = {2, world_size()}, parts[] = {2, 1}, starts[] = {0, world_rank()};
  MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_C, MPI_LONG, &column);
  MPI_Type_commit(&column);
  MPI_File_set_view(file, 0, MPI_LONG, column, "external32", MPI_INFO_NULL);
  MPI_Aint extent = 0;
  MPI_File_get_type_extent(file, column, &extent);
  CHECK_EQ(extent, 8 * world_size());
  MPI_Type_free(&column);

  long values[3] = {0x01020300 + world_rank(), -2, 7};
  MPI_File_write_all(file, values, 2, MPI_LONG, MPI_STATUS_IGNORE);
  unsigned char bytes[64];
  CHECK_EQ(read_plainly(path, bytes, sizeof bytes), 8 * world_size());
  CHECK(memcmp(bytes + 4, "\1\2\3\1", 4) == 0);
  CHECK(memcmp(bytes + 4 * world_size(), "\xff\xff\xff\xfe", 4) == 0);

  MPI_Status status;
  values[0] = values[1] = 0;
  MPI_File_read_at_all(file, 0, values, 3, MPI_LONG, &status);
  CHECK_EQ(count_in(&status, MPI_LONG), 2);
  CHECK(values[0] == 0x01020300 + world_rank() && values[1] == -2 && values[2] == 7);

  // The file ends within the only item.
  MPI_Datatype alternate;
  MPI_Type_vector(3, 1, 2, MPI_LONG, &alternate);
  MPI_Type_commit(&alternate);
  long spread[5] = {5, 5, 5, 5, 5};
  MPI_File_read_at(file, 0, spread, 1, alternate, &status);
  int elements = 0;
  MPI_Get_elements(&status, alternate, &elements);
  CHECK_EQ(elements, 2);
  CHECK(spread[0] == values[0] && spread[1] == 5 && spread[2] == -2 && spread[4] == 5);
  MPI_Type_free(&alternate);
}

static int to_digits(void* buffer, MPI_Datatype type, int count, void* file, MPI_Offset first,
                     void* state) {
  for (int i = 0; i < count; ++i) {
    if (((int*)buffer)[first + i] > 9 || type != MPI_INT) return MPI_ERR_OTHER;
    ((char*)file)[i] = (char)(*(char*)state + ((int*)buffer)[first + i]);
  }
  return MPI_SUCCESS;
}

static int from_digits(void* buffer, MPI_Datatype type, int count, void* file, MPI_Offset first,
                       void* state) {
  for (int i = 0; i < count; ++i) ((int*)buffer)[first + i] = ((char*)file)[i] - *(char*)state;
  return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_OTHER;
}

static int one_byte(MPI_Datatype type, MPI_Aint* extent, void* state) {
  (void)type, (void)state;
  *extent = 1;
  return MPI_SUCCESS;
}

static void digits(MPI_File file, const char* path) {
  static char zero = '0';
  CHECK_OK(MPI_Register_datarep("digits", from_digits, to_digits, one_byte, &zero));
  CHECK_CLASS(MPI_Register_datarep("digits", NULL, NULL, one_byte, NULL), MPI_ERR_DUP_DATAREP);
  MPI_File_set_size(file, 0);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "digits", MPI_INFO_NULL);
  int values[] = {world_rank(), 9};
  MPI_File_write_ordered(file, values, 2, MPI_INT, MPI_STATUS_IGNORE);
  char text[16] = "";
  CHECK_EQ(read_plainly(path, text, sizeof text), 2 * world_size());
  CHECK(memcmp(text, "0919", 4) == 0);
  MPI_File_read_at(file, 1, values, 2, MPI_INT, MPI_STATUS_IGNORE);
  CHECK(values[0] == 9 && values[1] == 1);

  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  CHECK_CLASS(MPI_File_write(file, (int[]){10}, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);

  // One rank's conversion fails, and the others still write.
  MPI_Barrier(MPI_COMM_WORLD);
  const int digit = world_rank() == 0 ? 10 : 7;
  const int code = MPI_File_write_at_all(file, world_rank(), &digit, 1, MPI_INT, MPI_STATUS_IGNORE);
  CHECK_CLASS(code, world_rank() == 0 ? MPI_ERR_CONVERSION : MPI_SUCCESS);
  read_plainly(path, text, sizeof text);
  CHECK(memcmp(text, "07", 2) == 0);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const char* path = new_path();
  MPI_File file = open_scratch(path, MPI_INFO_NULL);
  external32(file, path);
  digits(file, path);
  MPI_File_close(&file);
  MPI_Finalize();
}
