// Message contents that a receiver can check, and small helpers for the point-to-point tests.
#pragma once

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "check.h"

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

enum { KIB = 1 << 10, MIB = 1 << 20, GUARD_BYTES = 16, BLANK = 0xEE };

// Every 8 bytes differ from all others of this key, so a misplaced piece shows.
static inline uint64_t payload_word(uint64_t key, size_t index) {
  return (key + 1) * 0xd1342543de82ef95 + (index + 1) * 0x9e3779b97f4a7c15;
}

static inline void fill(void* data, size_t bytes, uint64_t key) {
  size_t at = 0;
  for (; at + 8 <= bytes; at += 8) {
    const uint64_t word = payload_word(key, at / 8);
    memcpy((char*)data + at, &word, 8);
  }
  const uint64_t last = payload_word(key, at / 8);
  memcpy((char*)data + at, &last, bytes - at);
}

static inline int holds(const void* data, size_t bytes, uint64_t key) {
  size_t at = 0;
  for (; at + 8 <= bytes; at += 8) {
    uint64_t word;
    memcpy(&word, (const char*)data + at, 8);
    if (word != payload_word(key, at / 8)) return 0;
  }
  const uint64_t last = payload_word(key, at / 8);
  return memcmp((const char*)data + at, &last, bytes - at) == 0;
}

static inline int is_blank(const void* data, size_t bytes) {
  for (size_t at = 0; at < bytes; ++at) {
    if (((const unsigned char*)data)[at] != BLANK) return 0;
  }
  return 1;
}

// Blank memory with a guard behind it.
static inline char* new_blank(size_t bytes) {
  char* data = malloc(bytes + GUARD_BYTES);
  CHECK(data != NULL);
  return memset(data, BLANK, bytes + GUARD_BYTES);
}

static inline char* new_filled(size_t bytes, uint64_t key) {
  char* data = new_blank(bytes);
  fill(data, bytes, key);
  return data;
}

// For memory from new_blank(): the payload is there, and nothing was written behind it.
#define CHECK_PAYLOAD(data, bytes, key)                                                      \
  CHECK_MSG(holds(data, bytes, key) && is_blank((const char*)(data) + (bytes), GUARD_BYTES), \
            "wrong contents in %zu bytes with key %lld", (size_t)(bytes), (long long)(key))

static inline int count_of(const MPI_Status* status, MPI_Datatype type) {
  int count = -1;
  MPI_Get_count(status, type, &count);
  return count;
}

static inline int was_cancelled(const MPI_Status* status) {
  int cancelled = -1;
  MPI_Test_cancelled(status, &cancelled);
  return cancelled;
}

#define CHECK_STATUS(status, source, tag, bytes)                           \
  (CHECK_EQ((status).MPI_SOURCE, source), CHECK_EQ((status).MPI_TAG, tag), \
   CHECK_EQ(count_of(&(status), MPI_BYTE), bytes), CHECK(!was_cancelled(&(status))))
#define CHECK_EMPTY_STATUS(status) \
  (CHECK_STATUS(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0), CHECK_EQ((status).MPI_ERROR, MPI_SUCCESS))
#define CHECK_PROC_NULL_STATUS(status) CHECK_STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, 0)

static inline int next_rank(void) { return (world_rank() + 1) % world_size(); }
static inline int previous_rank(void) { return (world_rank() + world_size() - 1) % world_size(); }

static inline void sleep_ms(long milliseconds) {
  const struct timespec pause = {milliseconds / 1000, milliseconds % 1000 * 1000000};
  nanosleep(&pause, NULL);
}

static inline void detach_and_free_buffer(void) {
  void* buffer = NULL;
  int bytes = 0;
  MPI_Buffer_detach(&buffer, &bytes);
  free(buffer);
}
