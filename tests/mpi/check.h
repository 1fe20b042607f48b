// What every MPI test uses: checks that end the job, and a seeded generator.
//
// A test is tests/mpi/AREA/NAME.c, and passes when every rank exits with 0. Its opening comment
// says what it checks, and may hold these lines, each optional (see docs/testing.md):
//
//   ranks: 1 2 5              the rank counts to run with (default: 2 3)
//   env: NAME=VALUE ...       one more run with these variables; may be repeated
//   deadline: 120             seconds for one run (default: 60)
//   abi: standard openmpi     the ABIs to build it for (default: mpich too)
//   heavy                     slow or large, so run in few configurations
#pragma once

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

// Prints the rank, the place and the message, and aborts the job.
_Noreturn void check_failed(const char* file, int line, const char* format, ...)
    __attribute__((format(printf, 3, 4)));

void check_equal(const char* file, int line, const char* words, long long got, long long expected);
void check_string(const char* file, int line, const char* words, const char* got,
                  const char* expected);
void check_class(const char* file, int line, const char* words, int code, int expected_class);

#define FAIL(...) check_failed(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_MSG(condition, ...) ((condition) ? (void)0 : FAIL(__VA_ARGS__))
#define CHECK_EQ(got, expected) \
  check_equal(__FILE__, __LINE__, #got, (long long)(got), (long long)(expected))
#define CHECK_STR(got, expected) check_string(__FILE__, __LINE__, #got, got, expected)
// The call returns an error of this class, or MPI_SUCCESS.
#define CHECK_CLASS(call, error_class) check_class(__FILE__, __LINE__, #call, call, error_class)
#define CHECK_OK(call) CHECK_CLASS(call, MPI_SUCCESS)

int world_rank(void);
int world_size(void);

typedef struct {
  uint64_t state;
} Random;

// A generator drawn from the run's seed and `stream`. Ranks that give the same stream get the same
// numbers; give the rank to get numbers of your own.
Random random_stream(uint64_t stream);
uint64_t random_next(Random* random);
uint64_t random_below(Random* random, uint64_t bound);
