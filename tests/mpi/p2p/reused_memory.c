// Long messages from and to addresses whose pages have been replaced since the last message. A
// device that still used the old pages would send stale bytes, or receive where nobody looks.
// ranks: 2
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { bytes = 512 << 10, page = 4096 };

// Twice, so that the second finds the memory registered.
static void trade(char* memory, const char* after) {
  static char stamp;
  for (int turn = 0; turn < 4; ++turn) {
    const int sender = turn % 2;
    ++stamp;
    memset(memory, world_rank() == sender ? stamp : 0, bytes);
    if (world_rank() == sender) {
      MPI_Send(memory, bytes, MPI_BYTE, 1 - sender, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(memory, bytes, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < bytes; i += page / 2) {
      CHECK_MSG(memory[i] == stamp, "after %s: byte %d is %d, not %d", after, i, memory[i], stamp);
    }
  }
}

static char* map(char* place, size_t length, int flags) {
  char* const made = mmap(place, length, PROT_READ | PROT_WRITE,
                          MAP_ANONYMOUS | flags | (place ? MAP_FIXED : 0), -1, 0);
  CHECK(made != MAP_FAILED);
  return made;
}

// Another thread may take an address that is free, so the kernel is left to give the same again.
static void unmapped(void) {
  for (int raw = 0; raw < 4; ++raw) {
    char* const memory = map(NULL, bytes, MAP_PRIVATE);
    trade(memory, "munmap");
    CHECK_EQ(raw % 2 ? syscall(SYS_munmap, memory, bytes) : munmap(memory, bytes), 0);
  }
}

static void replaced(int sharing) {
  char* const memory = map(NULL, 2 * bytes, sharing);
  trade(memory, "mmap");
  map(memory + 5 * page, page, sharing);
  trade(memory, "mapping over one page");
  map(memory, 2 * bytes, sharing);
  trade(memory, "mapping over all");
  CHECK_EQ(madvise(memory, bytes, sharing == MAP_SHARED ? MADV_REMOVE : MADV_DONTNEED), 0);
  trade(memory, "madvise");

  // It fails if using half of the mapping has split it.
  char* const other = map(NULL, 3 * bytes, sharing);
  trade(other, "mmap");
  CHECK(mremap(memory, 2 * bytes, 3 * bytes, MREMAP_MAYMOVE | MREMAP_FIXED, other) == other);
  trade(other, "mremap");
  CHECK_EQ(munmap(other, 3 * bytes), 0);
}

static void freed(int mapped_from) {
  mallopt(M_MMAP_THRESHOLD, mapped_from);
  for (int round = 0; round < 3; ++round) {
    char* const memory = malloc(bytes);
    CHECK(memory);
    trade(memory, "free");
    free(memory);
    malloc_trim(0);
  }
}

// The child shares the pages while the parent writes, and holds copies of all descriptors while the
// parent unmaps.
static void forked(void) {
  char* const memory = map(NULL, bytes, MAP_PRIVATE);
  trade(memory, "mmap");
  const char before = memory[0];
  int ends[2];
  CHECK_EQ(pipe(ends), 0);
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    char byte = 0;
    close(ends[1]);
    _exit(read(ends[0], &byte, 1) != 0 || memory[0] != before || memory[bytes - 1] != before);
  }
  trade(memory, "fork");
  CHECK_EQ(munmap(memory, bytes), 0);
  close(ends[0]);
  close(ends[1]);
  int status = -1;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  unmapped();
  replaced(MAP_PRIVATE);
  replaced(MAP_SHARED);
  freed(bytes / 2);
  freed(bytes * 2);
  if (!getenv("SHOAL_MOVE_SEED")) forked();  // a rank with a child cannot be moved
  MPI_Finalize();
  return 0;
}
