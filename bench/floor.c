// What the machine needs for a pattern's work with no MPI. docs/performance.md gives the method.
//
//   floor shm|tcp BYTES...
//
// Two processes, each on a core of its own, play ping-pong. The first prints "result BYTES VALUE"
// with the microseconds of half a round trip.
#include <errno.h>
#include <immintrin.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { batches = 9, bytes_max = 4 << 20 };

static int side;
static int connection = -1;
static char *outgoing, *incoming;
static long turn;
static struct {
  _Alignas(128) atomic_long turn;
}* lines;  // one for each side to write

static void require(int condition, const char* what) {
  if (condition) return;
  perror(what);
  exit(1);
}

static void* map(size_t bytes, int sharing) {
  void* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "mmap");
  return memset(memory, 0, bytes);
}

// Without TCP, only one cache line goes between the cores, and the bytes are copied once within
// one.
static void put(long bytes) {
  if (connection < 0) {
    memcpy(incoming, outgoing, bytes);
    atomic_store_explicit(&lines[side].turn, turn, memory_order_release);
  } else {
    require(send(connection, outgoing, bytes, 0) == bytes, "send");
  }
}

static void get(long bytes) {
  if (connection < 0) {
    while (atomic_load_explicit(&lines[1 - side].turn, memory_order_acquire) != turn) _mm_pause();
    return;
  }
  for (long done = 0; done < bytes;) {
    const long got = recv(connection, incoming + done, bytes - done, MSG_DONTWAIT);
    require(got > 0 || (got < 0 && errno == EAGAIN), "recv");
    if (got > 0) done += got;
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e6 * (double)time.tv_sec + 1e-3 * (double)time.tv_nsec;
}

static int by_value(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median_microseconds(long bytes) {
  // A few milliseconds' worth.
  const long steps = 4 + (64 << 20) / (bytes + (connection < 0 ? 2 << 10 : 128 << 10));
  double times[batches];
  for (int i = 0; i < batches; ++i) {
    const double start = now();
    for (long step = 0; step < steps; ++step) {
      ++turn;
      if (side == 0) put(bytes);
      get(bytes);
      if (side == 1) put(bytes);
    }
    times[i] = (now() - start) / (double)(2 * steps);
  }
  qsort(times, batches, sizeof *times, by_value);
  return times[batches / 2];
}

static void connect_on_loopback(int ends[2]) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr* name = (struct sockaddr*)&address;
  socklen_t length = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  require(bind(listener, name, length) == 0 && listen(listener, 1) == 0, "listen");
  require(getsockname(listener, name, &length) == 0, "getsockname");
  ends[0] = socket(AF_INET, SOCK_STREAM, 0);
  require(connect(ends[0], name, length) == 0, "connect");
  ends[1] = accept(listener, NULL, NULL);
  for (int i = 0, on = 1; i < 2; ++i) {
    setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(ends[i], IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
  }
}

static void keep_to_own_core(void) {
  cpu_set_t cores;
  require(sched_getaffinity(0, sizeof cores, &cores) == 0, "sched_getaffinity");
  for (int core = 0, seen = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && seen++ != side) CPU_CLR(core, &cores);
  }
  require(sched_setaffinity(0, sizeof cores, &cores) == 0, "a core for each side");
}

int main(int argc, char** argv) {
  int ends[2] = {-1, -1};
  if (argc > 1 && strcmp(argv[1], "tcp") == 0) connect_on_loopback(ends);
  lines = map(2 * sizeof *lines, MAP_SHARED);
  const pid_t child = fork();
  require(child >= 0, "fork");
  side = child == 0;
  connection = ends[side];
  keep_to_own_core();
  outgoing = map(bytes_max, MAP_PRIVATE);
  incoming = map(bytes_max, MAP_PRIVATE);
  for (int i = 2; i < argc; ++i) {
    const long bytes = strtol(argv[i], NULL, 10);
    errno = ERANGE;
    require(bytes > 0 && bytes <= bytes_max, argv[i]);
    const double value = median_microseconds(bytes);
    if (side == 0) printf("result %ld %g\n", bytes, value);
  }
  return 0;
}
