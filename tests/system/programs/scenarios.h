// For programs that ask for operations on their own job, and whose first argument picks a scenario.
#pragma once

#include <shoal.h>
#include <stdio.h>
#include <string.h>

#include "check.h"

typedef struct {
  const char* name;
  void (*play)(void);
} Scenario;

static inline void check_refusal(int line, int code, int error_class, const char* words) {
  char cause[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, cause, &length);
  CHECK_MSG(code == error_class && strstr(cause, words), "line %d: expected %d with '%s': %d, %s",
            line, error_class, words, code, cause);
}

// The call gives this class, and these words are in its cause.
#define CHECK_REFUSED(call, error_class, words) check_refusal(__LINE__, call, error_class, words)

// Collective: rank 0 makes the call, while the others wait in MPI.
#define ON_FIRST(statement)             \
  do {                                  \
    MPI_Barrier(MPI_COMM_WORLD);        \
    if (world_rank() == 0) (statement); \
    MPI_Barrier(MPI_COMM_WORLD);        \
  } while (0)

// `scenarios` ends with a null name.
static inline int play_scenario(const char* name, const Scenario* scenarios) {
  while (scenarios->name && strcmp(scenarios->name, name) != 0) ++scenarios;
  CHECK_MSG(scenarios->name, "there is no scenario %s", name);
  scenarios->play();
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) printf("%s went right\n", name);
  return MPI_Finalize();
}
