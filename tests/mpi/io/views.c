// Random interleaved views with holes, written and read in every way, against a model of the file.
// ranks: 1 3 5
#include <string.h>

#include "files.h"

enum { ROUNDS = 24, CELLS_MAX = 200000 };
enum { ALONE, TOGETHER, SPLIT, NONBLOCKING, WAYS };

static int model[CELLS_MAX], found[CELLS_MAX], data[2 * CELLS_MAX];

// A tile has two blocks for each rank, and perhaps a hole.
typedef struct {
  int block, hole, displacement, first, count;
} Pattern;

static int cell_of(const Pattern* pattern, int rank, int index) {
  const int block = pattern->block, position = pattern->first + index;
  const int half = world_size() * block + pattern->hole;
  return pattern->displacement + position / block * half + position / block % 2 +
         position / block / 2 + rank * block + position % block;
}

static void set_view(MPI_File file, const Pattern* pattern) {
  const int half = world_size() * pattern->block + pattern->hole;
  const int places[] = {world_rank() * pattern->block, half + 1 + world_rank() * pattern->block};
  MPI_Datatype blocks, tile;
  MPI_Type_create_indexed_block(2, pattern->block, places, MPI_INT, &blocks);
  MPI_Type_create_resized(blocks, 0, (2 * half + 1) * (MPI_Aint)sizeof(int), &tile);
  MPI_Type_commit(&tile);
  MPI_File_set_view(file, pattern->displacement * (MPI_Offset)sizeof(int), MPI_INT, tile, "native",
                    MPI_INFO_NULL);
  MPI_Type_free(&blocks);
  MPI_Type_free(&tile);
}

static void transfer(MPI_File file, int writes, int way, int first, int count, MPI_Datatype type,
                     MPI_Status* status) {
  MPI_Request request;
  MPI_File_seek(file, first, MPI_SEEK_SET);
  if (way == ALONE) {
    writes ? MPI_File_write(file, data, count, type, status)
           : MPI_File_read(file, data, count, type, status);
  } else if (way == TOGETHER) {
    writes ? MPI_File_write_at_all(file, first, data, count, type, status)
           : MPI_File_read_at_all(file, first, data, count, type, status);
  } else if (way == SPLIT) {
    writes ? MPI_File_write_all_begin(file, data, count, type)
           : MPI_File_read_all_begin(file, data, count, type);
    writes ? MPI_File_write_all_end(file, data, status) : MPI_File_read_all_end(file, data, status);
  } else {
    writes ? MPI_File_iwrite_all(file, data, count, type, &request)
           : MPI_File_iread_at(file, first, data, count, type, &request);
    MPI_Wait(&request, status);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Random random = random_stream(0);
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  MPI_Info hints;
  MPI_Info_create(&hints);
  // Stripes that end inside an int, and many rounds.
  MPI_Info_set(hints, "cb_buffer_size", "10001");
  MPI_Info_set(hints, "cb_nodes", "2");
  const char* path = new_path();
  MPI_File file = open_scratch(path, hints);
  MPI_Info_free(&hints);

  int size = 0;
  for (int round = 0; round < ROUNDS; ++round) {
    Pattern pattern = {.block = 1 + (int)random_below(&random, round % 3 ? 8 : 700)};
    pattern.hole = (int)random_below(&random, 3);
    pattern.displacement = (int)random_below(&random, 100);
    pattern.first = (int)random_below(&random, 500);
    const int most = 1 + (int)random_below(&random, 3000);
    const int step = 1 + (int)random_below(&random, 2);
    MPI_Datatype type = step == 2 ? spaced : MPI_INT;
    for (int rank = 0; rank < world_size(); ++rank) {
      const int count = random_below(&random, 6) ? most : (int)random_below(&random, 2) * most / 2;
      if (rank == world_rank()) pattern.count = count;
      for (int i = 0; i < count; ++i) {
        const int cell = cell_of(&pattern, rank, i);
        model[cell] = 1 + (int)random_below(&random, 1 << 30);
        if (rank == world_rank()) data[step * i] = model[cell];
        if (cell >= size) size = cell + 1;
      }
    }
    set_view(file, &pattern);
    MPI_Offset offset = 0;
    MPI_File_get_byte_offset(file, pattern.first, &offset);
    CHECK_EQ(offset, cell_of(&pattern, world_rank(), 0) * sizeof(int));

    MPI_Status status;
    transfer(file, 1, round % WAYS, pattern.first, pattern.count, type, &status);
    CHECK_EQ(count_in(&status, type), pattern.count);
    CHECK_EQ(read_plainly(path, found, sizeof found), size * sizeof(int));
    CHECK(memcmp(found, model, size * sizeof(int)) == 0);

    // On to beyond the end of the file.
    int there = 0;
    while (cell_of(&pattern, world_rank(), there) < size) ++there;
    memset(data, 0xff, sizeof data);
    transfer(file, 0, round / WAYS % WAYS, pattern.first, there + 9, type, &status);
    CHECK_EQ(count_in(&status, type), there);
    for (int i = 0; i < step * (there + 9); ++i) {
      const int is_read = i % step == 0 && i / step < there;
      CHECK_EQ(data[i], is_read ? model[cell_of(&pattern, world_rank(), i / step)] : -1);
    }
    MPI_File_seek(file, 0, MPI_SEEK_END);
    MPI_File_get_position(file, &offset);
    if (there > 0) CHECK_EQ(offset, pattern.first + there);
  }
  MPI_File_close(&file);
  CHECK(access(path, F_OK) != 0);
  MPI_Type_free(&spaced);
  MPI_Finalize();
}
