#include "check.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A test built for MPICH's ABI would pass just as well on MPICH, were the loader to miss it.
__attribute__((constructor)) static void require_shoal(void) {
  static char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  MPI_Get_library_version(version, &length);
  if (strncmp(version, "Shoal", strlen("Shoal")) != 0 && !getenv("TEST_ANY_MPI")) {
    fprintf(stderr, "this test is running on another MPI: %.40s\n", version);
    exit(1);
  }
}

void check_failed(const char* file, int line, const char* format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);

  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (initialized && !finalized) {
    fprintf(stderr, "%s:%d: rank %d of %d: %s\n", file, line, world_rank(), world_size(), message);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  fprintf(stderr, "%s:%d: %s\n", file, line, message);
  exit(1);
}

void check_equal(const char* file, int line, const char* words, long long got, long long expected) {
  if (got != expected) check_failed(file, line, "%s is %lld, not %lld", words, got, expected);
}

void check_string(const char* file, int line, const char* words, const char* got,
                  const char* expected) {
  if (strcmp(got, expected) != 0) {
    check_failed(file, line, "%s is \"%s\", not \"%s\"", words, got, expected);
  }
}

void check_class(const char* file, int line, const char* words, int code, int expected_class) {
  int error_class = MPI_SUCCESS;
  if (code != MPI_SUCCESS) MPI_Error_class(code, &error_class);
  if (error_class == expected_class) return;
  char cause[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, cause, &length);
  check_failed(file, line, "%s gave class %d (%s), not %d", words, error_class, cause,
               expected_class);
}

int world_rank(void) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int world_size(void) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

Random random_stream(uint64_t stream) {
  const char* seed = getenv("TEST_SEED");
  Random from_seed = {seed ? strtoull(seed, NULL, 10) : 1};
  Random from_both = {random_next(&from_seed) ^ stream};
  return (Random){random_next(&from_both)};
}

// SplitMix64.
uint64_t random_next(Random* random) {
  uint64_t bits = random->state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

uint64_t random_below(Random* random, uint64_t bound) { return random_next(random) % bound; }
