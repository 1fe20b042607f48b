// sparse [FILE]: a token goes round a ring. The ranks print their process ids, and wait until rank
// 0's input ends. With FILE, they first make each kind of communicator, a window and that file.
#include <stdio.h>
#include <unistd.h>

#include "check.h"

static void receive_token(void) {
  const int previous = (world_rank() + world_size() - 1) % world_size();
  MPI_Recv(NULL, 0, MPI_BYTE, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void pass_token(void) {
  if (world_rank() != 0) receive_token();
  MPI_Send(NULL, 0, MPI_BYTE, (world_rank() + 1) % world_size(), 0, MPI_COMM_WORLD);
  if (world_rank() == 0) receive_token();
}

static void make_one_of_each(const char* path) {
  const int rank = world_rank();
  const int size = world_size();
  const int next = (rank + 1) % size;
  const int one = 1;
  MPI_Comm made[4];
  MPI_Comm_dup(MPI_COMM_WORLD, &made[0]);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &made[1]);
  MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &one, 0, &made[2]);
  MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, &one, &next, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                        &made[3]);
  for (int i = 0; i < 4; ++i) MPI_Comm_free(&made[i]);

  int* cell = NULL;
  MPI_Win window;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&next, 1, MPI_INT, next, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  CHECK_EQ(*cell, rank);
  MPI_Win_lock_all(0, window);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);

  MPI_File file;
  CHECK_OK(
      MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
  CHECK_OK(MPI_File_write_at(file, rank * (MPI_Offset)sizeof rank, &rank, 1, MPI_INT,
                             MPI_STATUS_IGNORE));
  CHECK_OK(MPI_File_close(&file));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc > 1) make_one_of_each(argv[1]);
  // After the second time, every channel is whole at both ends.
  pass_token();
  pass_token();
  printf("%d\n", getpid());
  fflush(stdout);
  while (world_rank() == 0 && getchar() != EOF) continue;
  pass_token();
  MPI_Finalize();
  return 0;
}
