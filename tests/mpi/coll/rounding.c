// A reduction rounds as the thread that called it does, even if Shoal's thread does the work while
// that one sleeps.
// ranks: 2 3
#include <fenv.h>
#include <stdbool.h>
#include <unistd.h>

#include "check.h"

enum { COUNT_MAX = 8192, LATE_US = 40000 };

// One rank is so late that the others fall asleep.
#define TEST_SUMS(name, Number, type)                                                           \
  static void name(int count, int late_rank, bool blocking) {                                   \
    static Number own[COUNT_MAX], sums[COUNT_MAX];                                              \
    for (int i = 0; i < count; ++i) own[i] = world_rank() == 0 ? 1 : 1e-30;                     \
    if (world_rank() == late_rank) usleep(LATE_US);                                             \
    if (blocking) {                                                                             \
      MPI_Allreduce(own, sums, count, type, MPI_SUM, MPI_COMM_WORLD);                           \
    } else {                                                                                    \
      MPI_Request request;                                                                      \
      MPI_Iallreduce(own, sums, count, type, MPI_SUM, MPI_COMM_WORLD, &request);                \
      MPI_Wait(&request, MPI_STATUS_IGNORE);                                                    \
    }                                                                                           \
    for (int i = 0; i < count; ++i) CHECK_MSG(sums[i] > 1, "sum %d of %d went down", i, count); \
  }

TEST_SUMS(test_doubles, double, MPI_DOUBLE)
TEST_SUMS(test_long_doubles, long double, MPI_LONG_DOUBLE)

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  CHECK_EQ(fesetround(FE_UPWARD), 0);
  for (int variant = 0; variant < 4; ++variant) {
    const int count = variant < 2 ? 100 : COUNT_MAX;
    test_doubles(count, 0, variant % 2);
    test_long_doubles(count, 1, variant % 2);
  }
  CHECK_EQ(fegetround(), FE_UPWARD);
  MPI_Finalize();
}
