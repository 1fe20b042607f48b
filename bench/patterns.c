// The benchmark's patterns, for any MPI. docs/performance.md gives the method.
//
//   mpiexec -n 2 patterns NAME...
//
// Rank 0 prints "library VERSION", then "result NAME VALUE" for each pattern. A number stands
// for one-way messages of that size. With no names the program only starts, meets at a barrier and
// ends.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
  KiB = 1024,
  MiB = 1024 * 1024,
  batches = 9,
  window = 64,
  posted = 10000,
  cells = 32768,
  flood_messages = 1000000,
};
static const double batch_seconds = 0.004;
static const double crowded_batch_seconds = 0.02;  // several of the scheduler's time slices

static int rank, size;
static char *outgoing, *incoming;
static double *field, *next_field;
static MPI_Request* requests;
static MPI_Datatype every_other_double;
static char stamp;
static const char* program;

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "patterns: rank %d: %s\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void* allocate(size_t bytes) {
  void* memory = NULL;
  require(posix_memalign(&memory, 4 * KiB, bytes) == 0, "out of memory");
  return memset(memory, 0, bytes);
}

static void rewrite_ends(int bytes) { outgoing[0] = outgoing[bytes - 1] = ++stamp; }

static void check_ends(int bytes) {
  require(incoming[0] == stamp && incoming[bytes - 1] == stamp, "a message came wrong");
}

// Timed patterns: each function is one step.

static void ping_pong(int count, MPI_Datatype type, int span) {
  rewrite_ends(span);
  if (rank == 0) MPI_Send(outgoing, count, type, 1, 0, MPI_COMM_WORLD);
  MPI_Recv(incoming, count, type, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(outgoing, count, type, 0, 0, MPI_COMM_WORLD);
  check_ends(span);
}

static void round_trip(int bytes) { ping_pong(bytes, MPI_BYTE, bytes); }

static void strided_round_trip(int bytes) {
  ping_pong(1, every_other_double, 2 * bytes - (int)sizeof(double));
}

static void window_of_sends(int bytes) {
  rewrite_ends(window * bytes);
  for (int i = 0; i < window; ++i) {
    if (rank == 0) {
      MPI_Isend(outgoing + i * bytes, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
    } else {
      MPI_Irecv(incoming + i * bytes, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
    }
  }
  MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
  if (rank == 0) {
    MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
    check_ends(window * bytes);
  }
}

static void posted_receives(int bytes) {
  rewrite_ends(posted * bytes);
  if (rank == 0) {
    MPI_Barrier(MPI_COMM_WORLD);
    for (int tag = posted - 1; tag >= 0; --tag) {
      MPI_Send(outgoing + tag * bytes, bytes, MPI_BYTE, 1, tag, MPI_COMM_WORLD);
    }
    return;
  }
  for (int tag = 0; tag < posted; ++tag) {
    MPI_Irecv(incoming + tag * bytes, bytes, MPI_BYTE, 0, tag, MPI_COMM_WORLD, &requests[tag]);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Waitall(posted, requests, MPI_STATUSES_IGNORE);
  check_ends(posted * bytes);
}

static void barrier(int bytes) {
  (void)bytes;
  MPI_Barrier(MPI_COMM_WORLD);
}

// Whole doubles, since a rewritten byte could make a denormal, which is slow to add.
static double rewrite_end_doubles(int count) {
  double* values = (double*)outgoing;
  return values[0] = values[count - 1] = ++stamp;
}

static void allreduce(int bytes) {
  const int count = bytes / (int)sizeof(double);
  const double value = rewrite_end_doubles(count);
  MPI_Allreduce(outgoing, incoming, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  require(((double*)incoming)[count - 1] == value * size, "a sum came wrong");
}

static void reduce_scatter(int bytes) {
  const int each = bytes / (int)sizeof(double) / size;
  int counts[size];
  for (int i = 0; i < size; ++i) counts[i] = each;
  const double value = rewrite_end_doubles(each * size);
  MPI_Reduce_scatter(outgoing, incoming, counts, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  require(rank != 0 || *(double*)incoming == value * size, "a sum came wrong");
}

static void alltoall(int bytes) {
  rewrite_ends(bytes * size);
  MPI_Alltoall(outgoing, bytes, MPI_BYTE, incoming, bytes, MPI_BYTE, MPI_COMM_WORLD);
  require(rank != 0 || incoming[(size - 1) * bytes] == stamp, "a block came wrong");
}

// Aligned, so that it runs at the same speed wherever each MPI's build puts it.
__attribute__((noinline, aligned(64))) static void sweep(const double* restrict in,
                                                         double* restrict out) {
  for (int i = 1; i <= cells; ++i) out[i] = 0.5 * (in[i - 1] + in[i + 1]);
}

static void solver_step(int bytes) {
  const int left = (rank + size - 1) % size;
  const int right = (rank + 1) % size;
  MPI_Irecv(&field[0], bytes, MPI_BYTE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(&field[cells + 1], bytes, MPI_BYTE, right, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(&field[cells], bytes, MPI_BYTE, right, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(&field[1], bytes, MPI_BYTE, left, 1, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  sweep(field, next_field);
  double* swept = next_field;
  next_field = field;
  field = swept;
  double sum = 0;
  MPI_Allreduce(&field[1], &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  require(sum == size, "the solver went wrong");
}

#include "prepared_patterns.h"

typedef struct {
  const char* name;
  void (*step)(int bytes);
  int bytes;
  int operations_per_step;
  int ranks;  // 0: any number
  void (*prepare)(void);
  void (*finish)(void);
} Timed;

static const Timed timed_patterns[] = {
    {"oneway-8", round_trip, 8, 2, 2, NULL, NULL},
    {"oneway-4k", round_trip, 4 * KiB, 2, 2, NULL, NULL},
    {"oneway-64k", round_trip, 64 * KiB, 2, 2, NULL, NULL},
    {"oneway-4m", round_trip, 4 * MiB, 2, 2, NULL, NULL},
    {"strided-1m", strided_round_trip, MiB, 2, 2, NULL, NULL},
    {"window", window_of_sends, 8, window, 2, NULL, NULL},
    {"posted", posted_receives, 8, posted, 2, NULL, NULL},
    {"barrier", barrier, 0, 1, 0, NULL, NULL},
    {"allreduce-8", allreduce, 8, 1, 0, NULL, NULL},
    {"allreduce-1m", allreduce, MiB, 1, 0, NULL, NULL},
    {"reduce-scatter-1m", reduce_scatter, MiB, 1, 0, NULL, NULL},
    {"alltoall-64k", alltoall, 64 * KiB, 1, 0, NULL, NULL},
    {"solver", solver_step, 8, 1, 0, NULL, NULL},
    {"put-8", put, 8, 1, 2, allocate_window, free_window},
    {"get-8", get, 8, 1, 2, allocate_window, free_window},
    {"accumulate-8", accumulate, 8, 1, 2, allocate_window, free_window},
    {"put-8-created", put, 8, 1, 2, create_window, free_window},
    {"write-strided-4m", write_together, 4 * MiB, 1, 0, open_file, close_file},
    {"two-threads", windows_of_two_threads, 8, 2 * windows_per_thread* window, 2,
     duplicate_for_threads, free_threads_comms},
};

// The slowest rank's seconds. Agreeing on them also lines the ranks up for the next batch.
static double time_batch(const Timed* pattern, long steps) {
  const double start = MPI_Wtime();
  for (long i = 0; i < steps; ++i) pattern->step(pattern->bytes);
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

static int by_value(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median_microseconds(const Timed* pattern) {
  const double wanted = size > 2 ? crowded_batch_seconds : batch_seconds;
  // The first step connects and faults pages in. Two long batches in a row show that it was the
  // steps that took the time, and not a stall.
  time_batch(pattern, 1);
  long steps = 1;
  for (int long_batches = 0; long_batches < 2;) {
    long_batches = time_batch(pattern, steps) < 0.7 * wanted ? 0 : long_batches + 1;
    if (long_batches == 0) steps *= 2;
  }
  double seconds[batches];
  for (int i = 0; i < batches; ++i) seconds[i] = time_batch(pattern, steps);
  qsort(seconds, batches, sizeof *seconds, by_value);
  return 1e6 * seconds[batches / 2] / (double)(steps * pattern->operations_per_step);
}

static double measure_timed(const Timed* pattern) {
  const size_t bytes = 4 * MiB + (size_t)size * 64 * KiB;
  outgoing = allocate(bytes);
  incoming = allocate(bytes);
  requests = allocate(posted * sizeof(MPI_Request));
  field = allocate((cells + 2) * sizeof(double));
  next_field = allocate((cells + 2) * sizeof(double));
  for (int i = 1; i <= cells; ++i) field[i] = 1;
  MPI_Type_vector(MiB / sizeof(double), 1, 2, MPI_DOUBLE, &every_other_double);
  MPI_Type_commit(&every_other_double);

  if (pattern->prepare) pattern->prepare();
  const double microseconds = median_microseconds(pattern);
  if (pattern->finish) pattern->finish();

  MPI_Type_free(&every_other_double);
  free(outgoing);
  free(incoming);
  free(requests);
  free(field);
  free(next_field);
  return microseconds;
}

// Patterns that need a job of their own.

static void merge_and_disconnect(MPI_Comm family, int is_child) {
  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Intercomm_merge(family, is_child, &merged);
  int children = 0;
  MPI_Allreduce(&is_child, &children, 1, MPI_INT, MPI_SUM, merged);
  require(children == 1, "a sum came wrong");
  MPI_Comm_free(&merged);
  MPI_Comm_disconnect(&family);
}

static double spawn_milliseconds(void) {
  double seconds[batches];
  for (int i = 0; i < batches; ++i) {
    const double start = MPI_Wtime();
    MPI_Comm child = MPI_COMM_NULL;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &child,
                   MPI_ERRCODES_IGNORE);
    merge_and_disconnect(child, 0);
    seconds[i] = MPI_Wtime() - start;
  }
  qsort(seconds, batches, sizeof *seconds, by_value);
  return 1e3 * seconds[batches / 2];
}

static double peak_mebibytes(void) {
  FILE* status = fopen("/proc/self/status", "r");
  require(status != NULL, "cannot read /proc/self/status");
  char line[256];
  long kibibytes = 0;
  while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &kibibytes);
  fclose(status);
  return (double)kibibytes / KiB;
}

static double flood(void) {
  int message[KiB / sizeof(int)] = {0};
  if (rank != 0) {
    for (; message[0] < flood_messages; ++message[0]) {
      MPI_Send(message, KiB, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    return 0;
  }
  // Busy, but calling MPI, which lets the library take in as much as it is willing to.
  for (const double end = MPI_Wtime() + 5; MPI_Wtime() < end;) {
    int found = 0;
    MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  int expected[size];
  memset(expected, 0, sizeof expected);
  for (long i = 0; i < (long)(size - 1) * flood_messages; ++i) {
    MPI_Status status;
    MPI_Recv(message, KiB, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
    require(message[0] == expected[status.MPI_SOURCE]++, "messages came out of order");
  }
  return peak_mebibytes();
}

static double receive_last_first(int distinct_tags) {
  char message[KiB] = {0};
  const int last = flood_messages - 1;
  if (rank == 1) {
    requests = allocate(flood_messages * sizeof(MPI_Request));
    for (int i = 0; i <= last; ++i) {
      const int tag = distinct_tags ? i : i == last;
      MPI_Isend(message, KiB, MPI_BYTE, 0, tag, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(flood_messages, requests, MPI_STATUSES_IGNORE);
    free(requests);
    return 0;
  }
  MPI_Recv(message, KiB, MPI_BYTE, 1, distinct_tags ? last : 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < last; ++i) {
    MPI_Recv(message, KiB, MPI_BYTE, 1, distinct_tags ? i : 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return peak_mebibytes();
}

static double last_first(void) { return receive_last_first(0); }
static double last_first_tagged(void) { return receive_last_first(1); }

static double percent_of_a_core_waiting(void) {
  if (rank == 1) {
    sleep(3);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    return 0;
  }
  const double start = MPI_Wtime();
  const clock_t used_before = clock();
  MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return 100.0 * (double)(clock() - used_before) / CLOCKS_PER_SEC / (MPI_Wtime() - start);
}

static const struct {
  const char* name;
  double (*measure)(void);
  int ranks;
} lone_patterns[] = {
    {"cycle", spawn_milliseconds, 1},
    {"flood", flood, 4},
    {"last-first", last_first, 2},
    {"last-first-tagged", last_first_tagged, 2},
    {"recv-3s", percent_of_a_core_waiting, 2},
};

static double measure(const char* name) {
  for (size_t i = 0; i < sizeof timed_patterns / sizeof *timed_patterns; ++i) {
    const Timed* pattern = &timed_patterns[i];
    if (strcmp(name, pattern->name) != 0) continue;
    require(pattern->ranks == 0 || pattern->ranks == size, "wrong number of ranks for the pattern");
    return measure_timed(pattern);
  }
  for (size_t i = 0; i < sizeof lone_patterns / sizeof *lone_patterns; ++i) {
    if (strcmp(name, lone_patterns[i].name) != 0) continue;
    require(lone_patterns[i].ranks == size, "wrong number of ranks for the pattern");
    return lone_patterns[i].measure();
  }
  const long bytes = strtol(name, NULL, 10);
  require(bytes > 0 && bytes <= 4L * MiB, "no such pattern");
  require(size == 2, "wrong number of ranks for the pattern");
  return measure_timed(&(Timed){name, round_trip, (int)bytes, 2, 2, NULL, NULL});
}

int main(int argc, char** argv) {
  // Threads cost every call something, so only their own job asks for them.
  const int level =
      argc > 1 && strcmp(argv[1], "two-threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &provided);
  require(provided >= level, "this MPI has no threads");
  program = argv[0];
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) {
    merge_and_disconnect(parent, 1);
    return MPI_Finalize();
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (rank == 0) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(library, &length);
    printf("library %.*s\n", (int)strcspn(library, ",\n"), library);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 1; i < argc; ++i) {
    const double value = measure(argv[i]);
    if (rank == 0) printf("result %s %g\n", argv[i], value);
  }
  MPI_Finalize();
  return 0;
}
