// family SCENARIO [WORDS...]: spawns copies of itself, which get the same arguments.
#include <stdlib.h>

#include "dynamic/inter.h"
#include "rounds.h"
#include "scenarios.h"

static char** words;
static MPI_Comm parent;

// Gives parents and children as one communicator. `key` may be null.
static MPI_Comm reunion(int children, const char* key, const char* value) {
  MPI_Comm inter = parent;
  if (parent == MPI_COMM_NULL) {
    MPI_Info info;
    MPI_Info_create(&info);
    if (key) MPI_Info_set(info, key, value);
    MPI_Comm_spawn(words[0], words + 1, children, info, 0, MPI_COMM_WORLD, &inter,
                   MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
  }
  MPI_Comm all;
  MPI_Intercomm_merge(inter, parent != MPI_COMM_NULL, &all);
  MPI_Comm_disconnect(&inter);
  return all;
}

static void check_sum(MPI_Comm all) {
  int sum = rank_in(all);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, all);
  CHECK_EQ(sum, size_of(all) * (size_of(all) - 1) / 2);
}

// COUNT [KEY VALUE]: each child says where it is.
static void once(void) {
  MPI_Comm all = reunion((int)strtol(words[2], NULL, 10), words[3], words[3] ? words[4] : NULL);
  check_sum(all);
  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  MPI_Get_processor_name(host, &length);
  if (parent != MPI_COMM_NULL) printf("child %d on %s\n", world_rank(), host);
  MPI_Comm_disconnect(&all);
}

// For each number on standard input, so many cycles of spawning two children.
static void cycles(void) {
  for (long count = 1; parent != MPI_COMM_NULL || scanf("%ld", &count) == 1;) {
    for (long left = count; left > 0; --left) {
      MPI_Comm all = reunion(2, NULL, NULL);
      check_sum(all);
      MPI_Comm_disconnect(&all);
    }
    if (parent != MPI_COMM_NULL) return;
    puts("done");
    fflush(stdout);
  }
}

// With two children, in rounds (rounds.h). Whenever there is a file `spawn`, all of them spawn one
// more, which leaves again.
static void steady(void) {
  MPI_Comm all = reunion(2, NULL, NULL);
  long round = 0;
  for (; another_round_in(all, round); ++round) {
    check_sum(all);
    int again = rank_in(all) == 0 && unlink("spawn") == 0;
    MPI_Bcast(&again, 1, MPI_INT, 0, all);
    if (!again) continue;
    MPI_Comm guest;
    MPI_Comm_spawn(words[0], (char*[]){"guest", NULL}, 1, MPI_INFO_NULL, size_of(all) - 1, all,
                   &guest, MPI_ERRCODES_IGNORE);
    exercise(guest, 0);
    MPI_Comm_disconnect(&guest);
  }
  MPI_Comm_disconnect(&all);
  if (parent == MPI_COMM_NULL) report_right(round);
}

static void guest(void) {
  exercise(parent, 1);
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  MPI_Get_library_version(library, &length);
  printf("a guest of %d ranks on %.5s\n", remote_size_of(parent), library);
  MPI_Comm_disconnect(&parent);
}

// The child outlives its parent's MPI_Finalize, and never disconnects.
static void orphan(void) {
  MPI_Comm all = reunion(1, NULL, NULL);
  MPI_Comm_free(&all);
  if (parent != MPI_COMM_NULL) usleep(200000);
  if (parent != MPI_COMM_NULL) puts("the orphan's last words");
}

static void child_aborts(void) {
  MPI_Comm all = reunion(1, NULL, NULL);
  if (parent != MPI_COMM_NULL) MPI_Abort(MPI_COMM_WORLD, 9);
  MPI_Barrier(all);
  FAIL("the parent went on");
}

// HOST: a spawn there fails, and then one here works.
static void bad_host(void) {
  if (parent == MPI_COMM_NULL) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Info info;
    MPI_Comm none;
    MPI_Info_create(&info);
    MPI_Info_set(info, "host", words[2]);
    CHECK_REFUSED(MPI_Comm_spawn(words[0], words + 1, 1, info, 0, MPI_COMM_WORLD, &none, NULL),
                  MPI_ERR_SPAWN, words[2]);
    MPI_Info_free(&info);
    CHECK_REFUSED(MPI_Comm_spawn("sleep", (char*[]){"100", NULL}, 2, MPI_INFO_NULL, 0,
                                 MPI_COMM_WORLD, &none, NULL),
                  MPI_ERR_SPAWN, "has not called MPI_Init within");
  }
  MPI_Comm all = reunion(1, NULL, NULL);
  MPI_Comm_disconnect(&all);
}

// HOSTS HOSTS: rank 0 adds the first, and then drains the second.
static void grow_and_drain(void) {
  if (world_rank() != 0) return;
  CHECK_REFUSED(Shoal_Grow("a b c"), MPI_ERR_ARG, "after the host a");
  CHECK_REFUSED(Shoal_Drain(words[2]), MPI_ERR_ARG, "not a host of the job");
  CHECK_REFUSED(Shoal_Drain(words[3]), MPI_ERR_UNSUPPORTED_OPERATION, "no other host");
  CHECK_OK(Shoal_Grow(words[2]));
  CHECK_OK(Shoal_Drain(words[3]));
  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  MPI_Get_processor_name(host, &length);
  CHECK_STR(host, words[2]);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  words = argv;
  MPI_Comm_get_parent(&parent);
  return play_scenario(argv[1], (Scenario[]){{"once", once},
                                             {"cycles", cycles},
                                             {"steady", steady},
                                             {"guest", guest},
                                             {"orphan", orphan},
                                             {"child_aborts", child_aborts},
                                             {"bad_host", bad_host},
                                             {"grow_and_drain", grow_and_drain},
                                             {NULL, NULL}});
}
