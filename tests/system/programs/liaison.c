// liaison SCENARIO ROLE [WORDS...]: one of several jobs that connect. The one whose ROLE is
// `accept` writes its port to the file `port`, and the others read it there.
#include <stdlib.h>

#include "dynamic/inter.h"
#include "rounds.h"
#include "scenarios.h"

static char** words;
static int accepts;
static char port[MPI_MAX_PORT_NAME];

static void say(const char* line) {
  if (world_rank() == 0) puts(line);
  fflush(stdout);
}

static void trade_port(void) {
  if (world_rank() != 0) return;
  if (accepts) MPI_Open_port(MPI_INFO_NULL, port);
  FILE* file = fopen(accepts ? "port.new" : "port", accepts ? "w" : "r");
  CHECK(file);
  CHECK(accepts ? fprintf(file, "%s\r\n", port) > 0 : fgets(port, sizeof port, file) != NULL);
  fclose(file);
  if (accepts) CHECK_EQ(rename("port.new", "port"), 0);
}

static MPI_Comm meet(MPI_Comm comm, int as_server) {
  MPI_Comm inter;
  CHECK_OK((as_server ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, comm, &inter));
  return inter;
}

static MPI_Comm merged(MPI_Comm inter, int high) {
  MPI_Comm all;
  exercise(inter, high);
  MPI_Intercomm_merge(inter, high, &all);
  MPI_Comm_free(&inter);
  return all;
}

// Together in rounds (rounds.h).
static void steady(void) {
  trade_port();
  MPI_Comm inter = meet(MPI_COMM_WORLD, accepts);
  MPI_Comm all;
  MPI_Intercomm_merge(inter, !accepts, &all);
  say("connected");
  long round = 0;
  while (another_round_in(all, round++)) exercise(inter, !accepts);
  MPI_Comm_free(&all);
  MPI_Comm_disconnect(&inter);
  report_right(round);
}

// The first two jobs merge, and let in the third, which knows nothing of the second. Then all
// spawn.
static void three_jobs(void) {
  MPI_Comm parent;
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) {
    exercise(parent, 1);
    MPI_Comm_disconnect(&parent);
    return;
  }
  trade_port();
  MPI_Comm all = merged(meet(MPI_COMM_WORLD, accepts), !accepts);
  if (strcmp(words[2], "third") != 0) {
    say("two have met");
    MPI_Comm two = all;
    all = merged(meet(two, 1), 0);
    MPI_Comm_free(&two);
  }

  // Hosts with the same number in two jobs are not the same host.
  MPI_Comm neighbours;
  MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours);
  CHECK_EQ(size_of(neighbours), world_size());
  MPI_Comm_free(&neighbours);

  MPI_Comm children;
  MPI_Comm_spawn(words[0], words + 1, 2, MPI_INFO_NULL, size_of(all) - 1, all, &children,
                 MPI_ERRCODES_IGNORE);
  exercise(children, 0);
  MPI_Comm_disconnect(&children);
  MPI_Comm_disconnect(&all);
}

// The server waits for a client's last rank, which has never sent it anything.
static void client_dies(void) {
  trade_port();
  MPI_Comm inter = meet(MPI_COMM_WORLD, accepts);
  say("connected");
  if (!accepts) pause();
  MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
  const int code =
      MPI_Recv(NULL, 0, MPI_INT, remote_size_of(inter) - 1, 0, inter, MPI_STATUS_IGNORE);
  CHECK_REFUSED(code, MPI_ERR_PROC_ABORTED, "has failed");
  CHECK_OK(MPI_Comm_disconnect(&inter));
}

static void server_is_gone(void) {
  trade_port();
  if (accepts) return;
  MPI_Comm inter;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK_REFUSED(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT,
                words[3]);
}

// The client connects whenever there is a file `visit`, and the server takes two visits.
static void visits(void) {
  trade_port();
  for (int left = 2; left > 0; --left) {
    while (!accepts && unlink("visit") != 0) usleep(1000);
    MPI_Comm inter = meet(MPI_COMM_WORLD, accepts);
    exercise(inter, !accepts);
    MPI_Comm_disconnect(&inter);
    say("parted");
  }
}

// DESCRIPTOR
static void by_socket(void) {
  const int socket = (int)strtol(words[3], NULL, 10);
  MPI_Comm inter;
  CHECK_OK(MPI_Comm_join(socket, &inter));
  char letter = *words[2];
  CHECK(write(socket, &letter, 1) == 1 && read(socket, &letter, 1) == 1);
  CHECK_EQ(letter, accepts ? 'c' : 'a');
  exercise(inter, !accepts);
  MPI_Comm_disconnect(&inter);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  words = argv;
  accepts = strcmp(argv[2], "accept") == 0;
  return play_scenario(argv[1], (Scenario[]){{"steady", steady},
                                             {"three_jobs", three_jobs},
                                             {"client_dies", client_dies},
                                             {"server_is_gone", server_is_gone},
                                             {"visits", visits},
                                             {"by_socket", by_socket},
                                             {NULL, NULL}});
}
