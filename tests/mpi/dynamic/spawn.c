// Spawning: arguments, info keys, several programs, generations, and failures that change nothing.
// ranks: 1 3
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "inter.h"

static char self[PATH_MAX];

static MPI_Info info_with(const char* key, const char* value) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, key, value);
  return info;
}

static int attribute(int key) {
  int* value = NULL;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  CHECK(found);
  return *value;
}

// The root is the last rank, and the others give nonsense where only its arguments count.
static int spawn(MPI_Comm comm, const char* command, const char* role, int count, MPI_Info info,
                 MPI_Comm* children, int* codes) {
  char* arguments[] = {(char*)role, "two words", "", "$HOME 'x", NULL};
  const int root = size_of(comm) - 1;
  const int code =
      rank_in(comm) == root
          ? MPI_Comm_spawn(command, arguments, count, info, root, comm, children, codes)
          : MPI_Comm_spawn(NULL, NULL, -5, MPI_INFO_NULL, root, comm, children, codes);
  if (info != MPI_INFO_NULL) MPI_Info_free(&info);
  return code;
}

static void finish_with(MPI_Comm others, int high) {
  exercise(others, high);
  MPI_Comm_disconnect(&others);
}

static void one_program(void) {
  MPI_Comm children;
  int codes[3] = {-1, -1, -1};
  CHECK_OK(spawn(MPI_COMM_WORLD, self, "plain", 2, MPI_INFO_NULL, &children, codes));
  CHECK(codes[0] == MPI_SUCCESS && codes[1] == MPI_SUCCESS && codes[2] == -1);
  CHECK_EQ(remote_size_of(children), 2);
  finish_with(children, 0);
}

static void several_programs(void) {
  char* name = strrchr(self, '/');
  *name = '\0';
  MPI_Info infos[3] = {info_with("wdir", "/usr"), MPI_INFO_NULL, info_with("path", self)};
  *name = '/';
  MPI_Info_set(infos[2], "env", "FIRST=1\r\nSECOND=a=b c\n");
  char* commands[3] = {self, "is not needed", name + 1};
  char* words[] = {"several", NULL};
  char** arguments[3] = {words, NULL, words};
  MPI_Comm children;
  CHECK_OK(MPI_Comm_spawn_multiple(3, commands, arguments, (int[]){1, 0, 2}, infos, 0,
                                   MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE));
  MPI_Info_free(&infos[0]);
  MPI_Info_free(&infos[2]);
  finish_with(children, 0);
}

static void be_one_of_several(void) {
  CHECK_EQ(world_size(), 3);
  CHECK(attribute(MPI_UNIVERSE_SIZE) > world_size());
  CHECK_EQ(attribute(MPI_APPNUM), world_rank() == 0 ? 0 : 2);
  char folder[PATH_MAX];
  CHECK(getcwd(folder, sizeof folder));
  CHECK_EQ(strcmp(folder, "/usr") == 0, world_rank() == 0);
  CHECK_STR(getenv("SECOND") ? getenv("SECOND") : "none", world_rank() == 0 ? "none" : "a=b c");
}

// The hosts have no room for so many, so it gets the fewest that will do.
static void soft_count(void) {
  MPI_Comm children;
  static int codes[5000];
  CHECK_OK(spawn(MPI_COMM_WORLD, self, "plain", 5000, info_with("soft", "5000:4000:-500, 2, 9999"),
                 &children, codes));
  CHECK_EQ(remote_size_of(children), 2);
  CHECK(codes[1] == MPI_SUCCESS && codes[2] == MPI_ERR_SPAWN && codes[4999] == MPI_ERR_SPAWN);
  finish_with(children, 0);
}

// Parents and children merge, and spawn together, with a child as the root.
static void spawn_together(MPI_Comm inter, int high) {
  MPI_Comm all;
  MPI_Comm grandchildren;
  MPI_Intercomm_merge(inter, high, &all);
  CHECK_OK(spawn(all, self, "plain", 2, MPI_INFO_NULL, &grandchildren, MPI_ERRCODES_IGNORE));
  finish_with(grandchildren, 0);
  MPI_Comm_free(&all);
}

static void generations(void) {
  MPI_Comm children;
  CHECK_OK(spawn(MPI_COMM_WORLD, self, "parent", 2, MPI_INFO_NULL, &children, MPI_ERRCODES_IGNORE));
  spawn_together(children, 0);
  finish_with(children, 0);
}

static void expect_failure(const char* command, const char* role, int count, MPI_Info info,
                           int error_class, const char* words) {
  MPI_Comm children = MPI_COMM_SELF;
  int codes[2] = {0, 0};
  const int code = spawn(MPI_COMM_WORLD, command, role, count, info, &children, codes);
  char cause[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, cause, &length);
  CHECK_MSG(code == error_class && strstr(cause, words), "expected '%s': %s", words, cause);
  CHECK(children == MPI_COMM_NULL);
  if (count == 2) CHECK(codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN);
}

static void failures(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  expect_failure("/no/such", "", 2, MPI_INFO_NULL, MPI_ERR_SPAWN, "cannot run '/no/such'");
  expect_failure("true", "", 2, MPI_INFO_NULL, MPI_ERR_SPAWN, "status 0 before MPI_Init");
  expect_failure(self, "half", 2, MPI_INFO_NULL, MPI_ERR_SPAWN, "status 3 before MPI_Init");
  expect_failure(self, "", 2, info_with("wdir", "/no/such"), MPI_ERR_SPAWN, "working directory");
  expect_failure(self, "", 2, info_with("hostfile", "/no/such"), MPI_ERR_SPAWN, "/no/such");
  expect_failure(self, "", 2, info_with("host", "-oProxy"), MPI_ERR_SPAWN, "not a host name");
  expect_failure(self, "", 1, info_with("soft", "1:x"), MPI_ERR_INFO_VALUE, "'1:x'");
  expect_failure(self, "", 1, info_with("soft", "2:9"), MPI_ERR_SPAWN, "allows no number");
  expect_failure(self, "", -1, MPI_INFO_NULL, MPI_ERR_ARG, "maxprocs");
  expect_failure(self, "", INT_MAX, MPI_INFO_NULL, MPI_ERR_ARG, "at most");
  expect_failure(NULL, "", 1, MPI_INFO_NULL, MPI_ERR_ARG, "null");
}

// What a freed request sends arrives before the disconnection returns.
static void trade_by_freed_requests(MPI_Comm inter, int is_child) {
  enum { words = 200000 };
  static int buffer[words];
  if (rank_in(inter) == 0) {
    MPI_Request request;
    buffer[words - 1] = !is_child;
    if (is_child) {
      MPI_Irecv(buffer, words, MPI_INT, 0, 0, inter, &request);
    } else {
      MPI_Isend(buffer, words, MPI_INT, 0, 0, inter, &request);
    }
    MPI_Request_free(&request);
  }
  MPI_Comm_disconnect(&inter);
  if (world_rank() == 0) CHECK_EQ(buffer[words - 1], 1);
}

static void be_a_child(MPI_Comm parent, int argc, char** argv) {
  char name[MPI_MAX_OBJECT_NAME];
  int length = 0;
  MPI_Comm_get_name(parent, name, &length);
  CHECK_STR(name, "MPI_COMM_PARENT");
  MPI_Comm again;
  MPI_Comm_get_parent(&again);
  CHECK(again == parent);
  if (strcmp(argv[1], "several") == 0) {
    be_one_of_several();
  } else {
    CHECK(argc == 5 && !strcmp(argv[2], "two words") && !*argv[3] && !strcmp(argv[4], "$HOME 'x"));
  }
  if (strcmp(argv[1], "parent") == 0) spawn_together(parent, 1);
  if (strcmp(argv[1], "freed") == 0) {
    trade_by_freed_requests(parent, 1);
  } else {
    finish_with(parent, 1);
  }
  MPI_Comm_get_parent(&again);
  CHECK(again == MPI_COMM_NULL);
}

int main(int argc, char** argv) {
  const char* rank = getenv("PMI_RANK");
  if (argc > 1 && strcmp(argv[1], "half") == 0 && rank && strcmp(rank, "1") == 0) return 3;
  CHECK(realpath("/proc/self/exe", self));
  MPI_Init(&argc, &argv);
  MPI_Comm others;
  MPI_Comm_get_parent(&others);
  if (others != MPI_COMM_NULL) {
    be_a_child(others, argc, argv);
  } else {
    one_program();
    failures();
    several_programs();
    soft_count();
    generations();
    CHECK_OK(spawn(MPI_COMM_WORLD, self, "freed", 1, MPI_INFO_NULL, &others, MPI_ERRCODES_IGNORE));
    trade_by_freed_requests(others, 0);
  }
  return MPI_Finalize();
}
