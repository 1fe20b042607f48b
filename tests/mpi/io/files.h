// A file for one test, and a look at it that does not go through MPI.
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

// Collective. The name is the same on all ranks, and no file has it yet.
static inline const char* new_path(void) {
  static char path[32];
  if (world_rank() == 0) {
    snprintf(path, sizeof path, "/tmp/mpi-io-XXXXXX");
    close(mkstemp(path));
    unlink(path);
  }
  MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
  return path;
}

static inline MPI_File open_scratch(const char* path, MPI_Info hints) {
  MPI_File file;
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, path,
                         MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE, hints, &file));
  MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  return file;
}

// Collective, so that it sees what all have written and nothing that they write next.
static inline long read_plainly(const char* path, void* data, long bytes) {
  MPI_Barrier(MPI_COMM_WORLD);
  const int file = open(path, O_RDONLY);
  const long got = read(file, data, bytes);
  close(file);
  MPI_Barrier(MPI_COMM_WORLD);
  return got;
}

static inline int count_in(const MPI_Status* status, MPI_Datatype type) {
  int count = -1;
  MPI_Get_count(status, type, &count);
  return count;
}
