// The timed patterns that need a window, a file or threads. It is a part of patterns.c.
#pragma once

#include <pthread.h>

// One-sided: rank 0 works on rank 1's window, while that waits in the batch's allreduce.

static MPI_Win shared_cells;
static double* created_cells;

static void open_epoch(double* cells_of_rank) {
  cells_of_rank[0] = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock_all(0, shared_cells);
}

static void allocate_window(void) {
  double* own = NULL;
  MPI_Win_allocate(4 * KiB, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &own, &shared_cells);
  open_epoch(own);
}

static void create_window(void) {
  created_cells = allocate(4 * KiB);
  MPI_Win_create(created_cells, 4 * KiB, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD,
                 &shared_cells);
  open_epoch(created_cells);
}

static void free_window(void) {
  MPI_Win_unlock_all(shared_cells);
  MPI_Win_free(&shared_cells);
  free(created_cells);
  created_cells = NULL;
}

static void put(int bytes) {
  if (rank != 0) return;
  rewrite_ends(bytes);
  MPI_Put(outgoing, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, shared_cells);
  MPI_Win_flush(1, shared_cells);
}

static void get(int bytes) {
  if (rank != 0) return;
  incoming[0] = 1;
  MPI_Get(incoming, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, shared_cells);
  MPI_Win_flush(1, shared_cells);
  require(incoming[0] == 0, "a get came wrong");
}

static void accumulate(int bytes) {
  if (rank != 0) return;
  const int count = bytes / (int)sizeof(double);
  rewrite_end_doubles(count);
  MPI_Accumulate(outgoing, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, MPI_SUM, shared_cells);
  MPI_Win_flush(1, shared_cells);
}

// A file, in which the ranks' blocks take turns.

enum { file_block_bytes = 256 };
static MPI_File file;

static void open_file(void) {
  const int mode = MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE;
  require(
      MPI_File_open(MPI_COMM_WORLD, "/dev/shm/patterns", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS,
      "cannot open the file");
  MPI_Datatype block, tile;
  MPI_Type_contiguous(file_block_bytes, MPI_BYTE, &block);
  MPI_Type_create_resized(block, 0, size * file_block_bytes, &tile);
  MPI_Type_commit(&tile);
  MPI_File_set_view(file, rank * file_block_bytes, MPI_BYTE, tile, "native", MPI_INFO_NULL);
  MPI_Type_free(&block);
  MPI_Type_free(&tile);
}

static void write_together(int bytes) {
  rewrite_ends(bytes);
  require(
      MPI_File_write_at_all(file, 0, outgoing, bytes, MPI_BYTE, MPI_STATUS_IGNORE) == MPI_SUCCESS,
      "cannot write the file");
}

static void close_file(void) {
  MPI_File_read_at(file, 0, incoming, 1, MPI_BYTE, MPI_STATUS_IGNORE);
  require(incoming[0] == stamp, "the file came wrong");
  MPI_File_close(&file);
}

// Two threads of each rank, each with a communicator of its own.

enum { windows_per_thread = 200 };
static MPI_Comm threads_comms[2];

static void duplicate_for_threads(void) {
  for (int i = 0; i < 2; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &threads_comms[i]);
}

static void free_threads_comms(void) {
  for (int i = 0; i < 2; ++i) MPI_Comm_free(&threads_comms[i]);
}

static void* send_windows(void* own_comm) {
  MPI_Comm comm = *(MPI_Comm*)own_comm;
  MPI_Request own[window];
  long values[window];
  for (long round = 0; round < windows_per_thread; ++round) {
    for (int i = 0; i < window; ++i) {
      values[i] = rank == 0 ? round : -1;
      rank == 0 ? MPI_Isend(&values[i], 1, MPI_LONG, 1, 0, comm, &own[i])
                : MPI_Irecv(&values[i], 1, MPI_LONG, 0, 0, comm, &own[i]);
    }
    MPI_Waitall(window, own, MPI_STATUSES_IGNORE);
    require(values[window - 1] == round, "a message came wrong");
    rank == 0 ? MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, comm, MPI_STATUS_IGNORE)
              : MPI_Send(NULL, 0, MPI_BYTE, 0, 1, comm);
  }
  return NULL;
}

static void windows_of_two_threads(int bytes) {
  (void)bytes;
  pthread_t other;
  pthread_create(&other, NULL, send_windows, &threads_comms[1]);
  send_windows(&threads_comms[0]);
  pthread_join(other, NULL);
}
