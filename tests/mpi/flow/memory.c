// Senders run far ahead of a probing receiver: its memory stays bounded and order is kept. What a
// burst did take, in messages or in requests, is given back.
// ranks: 3
// abi: standard
#include <stdio.h>

#include "flood.h"

// A field of /proc/self/status.
static long memory_mib(const char* field) {
  FILE* file = fopen("/proc/self/status", "r");
  CHECK(file != NULL);
  char line[256];
  long kib = -1;
  while (fgets(line, sizeof line, file)) {
    if (strncmp(line, field, strlen(field)) == 0) kib = strtol(line + strlen(field), NULL, 10);
  }
  fclose(file);
  CHECK(kib >= 0);
  return kib / KIB;
}

// A sanitizer holds on to freed memory.
static int memory_counts(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return 0;
#else
  return 1;
#endif
}

static void check_given_back(long before_mib, long allowance_mib) {
  const double deadline = MPI_Wtime() + 20;
  while (memory_counts() && memory_mib("RssAnon:") > before_mib + allowance_mib) {
    CHECK_MSG(MPI_Wtime() < deadline, "%ld MiB in use, and %ld before the burst",
              memory_mib("RssAnon:"), before_mib);
    sleep_ms(20);
  }
}

static void senders_run_ahead(void) {
  enum { MESSAGES = 60 * MIB / MESSAGE_BYTES };
  if (world_rank() != 0) {
    send_flood(MESSAGES, 0);
    return;
  }
  const long before_mib = memory_mib("VmRSS:");
  int received[3] = {0};
  sleep_ms(300);
  for (int i = 0; i < 2 * MESSAGES; ++i) {
    MPI_Status status;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    receive_numbered(received[status.MPI_SOURCE]++, status.MPI_SOURCE);
  }
  const long growth_mib = memory_mib("VmHWM:") - before_mib;
  CHECK_MSG(!memory_counts() || growth_mib <= 48, "the flood took %ld MiB", growth_mib);
}

static void last_of_many_first(void) {
  enum { MESSAGES = 200000 };
  static MPI_Request requests[MESSAGES];
  for (int i = 0; i < MESSAGES; ++i) requests[i] = MPI_REQUEST_NULL;
  const long before_mib = memory_mib("RssAnon:");
  for (int i = 0; i < MESSAGES && world_rank() == 1; ++i) {
    MPI_Issend(NULL, 0, MPI_INT, 0, i, MPI_COMM_WORLD, &requests[i]);
  }
  for (int i = 0; i < MESSAGES && world_rank() == 0; ++i) {
    const int tag = (i + MESSAGES - 1) % MESSAGES;
    MPI_Status status;
    MPI_Recv(NULL, 0, MPI_INT, 1, i == 0 ? tag : MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    CHECK_EQ(status.MPI_TAG, tag);
  }
  MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
  check_given_back(before_mib, 12);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  senders_run_ahead();
  MPI_Barrier(MPI_COMM_WORLD);
  last_of_many_first();
  MPI_Finalize();
}
