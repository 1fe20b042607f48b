// uses_library PATH: loads that library, and works in rounds (rounds.h). Only at the end does it
// call the library's table_sum(), whose code and data it has not touched before, and print the sum.
#include <dlfcn.h>

#include "rounds.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  void* library = dlopen(argv[1], RTLD_LAZY);
  CHECK_MSG(library, "%s", dlerror());
  long round = 0;
  while (another_round(round)) ++round;
  long (*table_sum)(void) = (long (*)(void))dlsym(library, "table_sum");
  CHECK(table_sum);
  printf("sum %ld\n", table_sum());
  CHECK_EQ(dlclose(library), 0);
  report_right(round);
  MPI_Finalize();
  return 0;
}
