// crash HOW: after a file `go` appears, rank 1 crashes in the way named, while the others wait. The
// test finds lines by their comments.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static const char* how;
static int is(const char* word) { return strcmp(how, word) == 0; }
static volatile intptr_t zero;

static inline __attribute__((always_inline)) void store(volatile int* place) {
  *place = 1;  // the store
}

static __attribute__((noinline)) void* write_astray(void* result) {
  store((int*)(zero + 16));  // the inlined call
  return result;
}

static __attribute__((noinline)) int recurse(int depth) {
  volatile char frame[256] = {0};
  return depth == zero - 1 ? 0 : recurse(depth + 1) + frame[0];
}

static void handle(int number) {
  (void)number;
  _exit((int)write(STDOUT_FILENO, "handled\n", 8));
}

static void crash(void) {
  pthread_t thread;
  if (is("abort")) abort();                                  // the abort
  if (is("divide")) printf("%ld\n", (long)getpid() / zero);  // the division
  if (is("pointer")) ((void (*)(void))zero)();               // the bad call
  if (is("overflow")) recurse(0);
  if (is("thread") && pthread_create(&thread, NULL, write_astray, NULL) == 0) {
    pthread_join(thread, NULL);
  }
  if (is("child") && fork() != 0) {
    wait(NULL);
    exit(3);
  }
  write_astray(NULL);  // the call
  exit(0);
}

int main(int argc, char** argv) {
  how = argv[1];
  if (is("handler-before")) signal(SIGSEGV, handle);
  MPI_Init(&argc, &argv);
  if (is("handler-after")) signal(SIGSEGV, handle);
  printf("ready\n");
  fflush(stdout);
  while (access("go", F_OK) != 0) usleep(10000);
  if (world_rank() == 1) crash();
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
