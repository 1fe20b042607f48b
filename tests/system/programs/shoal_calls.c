// The calls and callbacks of shoal.h. Three ranks start on node1, node1 and node2; node3 is free.
#include <limits.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scenarios.h"

// What the hooks named a and b have heard, as " a<move".
static char heard[1024];
static pthread_mutex_t heard_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t main_thread;

static void note_event(int event, void* name) {
  static const char* const words[] = {[SHOAL_BEFORE_PAUSE] = "<pause",
                                      [SHOAL_AFTER_PAUSE] = ">pause",
                                      [SHOAL_BEFORE_MOVE] = "<move",
                                      [SHOAL_AFTER_MOVE] = ">move",
                                      [SHOAL_BEFORE_CHECKPOINT] = "<checkpoint",
                                      [SHOAL_AFTER_CHECKPOINT] = ">checkpoint",
                                      [SHOAL_AFTER_RESTART] = ">restart"};
  CHECK(!pthread_equal(pthread_self(), main_thread));
  pthread_mutex_lock(&heard_lock);
  const size_t length = strlen(heard);
  snprintf(heard + length, sizeof heard - length, " %s%s", (const char*)name, words[event]);
  pthread_mutex_unlock(&heard_lock);
}

static void check_heard(const char* expected) {
  pthread_mutex_lock(&heard_lock);
  CHECK_STR(heard, expected);
  heard[0] = '\0';
  pthread_mutex_unlock(&heard_lock);
}

static void check_host(const char* expected) {
  char name[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  MPI_Get_processor_name(name, &length);
  CHECK_STR(name, expected);
}

static void pause_and_resume_twice(void) {
  CHECK_OK(Shoal_Pause());
  CHECK_OK(Shoal_Pause());
  CHECK_OK(Shoal_Notify(1, NULL, 0));
  CHECK_OK(Shoal_Resume());
  CHECK_OK(Shoal_Resume());
}

static void pausing(void) {
  ON_FIRST(pause_and_resume_twice());
  check_heard(" b<pause a<pause a>pause b>pause");
}

static void adding_a_hook_in_a_pause(void) {
  if (world_rank() != 0) return;
  CHECK_OK(Shoal_Pause());
  CHECK_OK(Shoal_On_event(note_event, "c"));
  CHECK_OK(Shoal_Resume());
  check_heard(" b<pause a<pause a>pause b>pause");
  pause_and_resume_twice();
  check_heard(" c<pause b<pause a<pause a>pause b>pause c>pause");
}

static void moving(void) {
  const int rank = world_rank();
  ON_FIRST(CHECK_OK(Shoal_Move(1, "node3")));
  check_heard(rank == 1 ? " b<move a<move a>move b>move" : "");
  check_host(rank == 0 ? "node1" : rank == 1 ? "node3" : "node2");
  ON_FIRST(CHECK_OK(Shoal_Move(1, "node3")));
  check_heard("");
}

// The hosts' clocks are days apart.
static void moving_oneself(void) {
  const char* const tour[] = {"node3", "node1", "node2"};
  const double start = MPI_Wtime();
  double last = start;
  for (int stop = 0; stop < 3; ++stop) {
    CHECK_OK(Shoal_Move(world_rank(), tour[stop]));
    check_host(tour[stop]);
    check_heard(" b<move a<move a>move b>move");
    const double now = MPI_Wtime();
    CHECK_MSG(now > last && now < start + 3600, "MPI_Wtime went from %f to %f", last, now);
    last = now;
  }
}

static void move_in_a_pause(void) {
  CHECK_OK(Shoal_Pause());
  CHECK_OK(Shoal_Move(1, "node2"));
  CHECK_OK(Shoal_Resume());
}

static void moving_while_paused(void) {
  ON_FIRST(move_in_a_pause());
  check_heard(world_rank() == 1 ? " b<pause a<pause b<move a<move a>move b>move a>pause b>pause"
                                : " b<pause a<pause a>pause b>pause");
}

static int listener = -1;

static void listen_on_loopback(void) {
  const struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  listener = socket(AF_INET, SOCK_STREAM, 0);
  CHECK_EQ(bind(listener, (const struct sockaddr*)&address, sizeof address), 0);
  CHECK_EQ(listen(listener, 1), 0);
}

static void mind_the_socket(int event, void* context) {
  (void)context;
  if (event == SHOAL_BEFORE_MOVE) CHECK_EQ(close(listener), 0);
  if (event == SHOAL_AFTER_MOVE) listen_on_loopback();
}

static void clearing_an_obstacle(void) {
  const int is_mover = world_rank() == 1;
  if (is_mover) listen_on_loopback();
  ON_FIRST(CHECK_REFUSED(Shoal_Move(1, "node3"), MPI_ERR_UNSUPPORTED_OPERATION, "socket"));
  check_heard(is_mover ? " b<move a<move a>move b>move" : "");
  ON_FIRST(CHECK_REFUSED(Shoal_Checkpoint("saved"), MPI_ERR_UNSUPPORTED_OPERATION, "socket"));
  check_heard(" b<checkpoint a<checkpoint a>checkpoint b>checkpoint");

  if (is_mover) CHECK_OK(Shoal_On_event(mind_the_socket, NULL));
  ON_FIRST(CHECK_OK(Shoal_Move(1, "node3")));
  if (!is_mover) return;
  check_host("node3");
  int listening = 0;
  socklen_t bytes = sizeof listening;
  CHECK_EQ(getsockopt(listener, SOL_SOCKET, SO_ACCEPTCONN, &listening, &bytes), 0);
  CHECK(listening);
}

// It runs first, so that a call which returns too soon finds the other hooks unheard.
static void dawdle(int event, void* context) {
  (void)context;
  if (event == SHOAL_AFTER_RESTART && world_rank() == 1) usleep(100000);
}

// Prints what followed the checkpoint in each run of the job.
static void checkpointing(void) {
  ON_FIRST(CHECK_OK(Shoal_Checkpoint("saved")));
  const int restarted = strstr(heard, "restart") != NULL;
  check_heard(restarted ? " b<checkpoint a<checkpoint a>restart b>restart"
                        : " b<checkpoint a<checkpoint a>checkpoint b>checkpoint");
  printf("rank %d %s\n", world_rank(), restarted ? "was restarted" : "went on");
  ON_FIRST(CHECK_OK(Shoal_Move(2, "node3")));
  if (world_rank() == 2) check_host("node3");
}

enum { threads = 3, notices_each = 20, notices_max = 3 * threads * notices_each };
static int notices[notices_max];
static atomic_int notice_count;

static void note_notice(const void* data, int bytes, void* tag) {
  CHECK_EQ(bytes, sizeof(int));
  CHECK(notice_count < notices_max);
  notices[notice_count] = *(const int*)data;
  CHECK_EQ(notices[notice_count] % 2, *(const int*)tag);
  ++notice_count;
}

static void* send_notices(void* first) {
  for (int number = *(int*)first; number < *(int*)first + notices_each; ++number) {
    CHECK_OK(Shoal_Notify(number % 2, &number, sizeof number));
  }
  return NULL;
}

static void notifying_from_all(void) {
  static int tags[] = {0, 1};
  for (int tag = 0; tag < 2; ++tag) CHECK_OK(Shoal_On_notice(tag, note_notice, &tags[tag]));
  MPI_Barrier(MPI_COMM_WORLD);
  pthread_t senders[threads];
  int firsts[threads];
  for (int i = 0; i < threads; ++i) {
    firsts[i] = (world_rank() * threads + i) * notices_each;
    CHECK_EQ(pthread_create(&senders[i], NULL, send_notices, &firsts[i]), 0);
  }
  if (getenv("MOVE_MEANWHILE")) CHECK_OK(Shoal_Move(world_rank(), "node3"));
  for (int i = 0; i < threads; ++i) pthread_join(senders[i], NULL);
  MPI_Barrier(MPI_COMM_WORLD);

  CHECK_EQ(notice_count, world_size() * threads * notices_each);
  int next_of_sender[3 * threads] = {0};
  for (int i = 0; i < notice_count; ++i) {
    CHECK_EQ(notices[i] % notices_each, next_of_sender[notices[i] / notices_each]++);
  }
  int first_ranks[notices_max];
  memcpy(first_ranks, notices, sizeof notices);
  MPI_Bcast(first_ranks, notices_max, MPI_INT, 0, MPI_COMM_WORLD);
  CHECK(memcmp(first_ranks, notices, sizeof notices) == 0);
}

enum { notice_bytes_max = 1 << 20 };
static unsigned char large_notice[notice_bytes_max + 1];

static void add_length(const void* data, int bytes, void* sum) {
  CHECK(memcmp(data, large_notice, bytes) == 0);
  CHECK_EQ(((const char*)data)[bytes], '\0');
  *(atomic_int*)sum += bytes + 1;
}

static void notice_data(void) {
  static atomic_int replaced;
  static atomic_int sum;
  for (int i = 0; i <= notice_bytes_max; ++i) large_notice[i] = (unsigned char)(i * 7 + 128);
  CHECK_OK(Shoal_On_notice(INT_MIN, add_length, &replaced));
  CHECK_OK(Shoal_On_notice(INT_MIN, add_length, &sum));
  ON_FIRST(CHECK_OK(Shoal_Notify(INT_MIN, large_notice, notice_bytes_max)));
  ON_FIRST(CHECK_OK(Shoal_Notify(INT_MIN, NULL, 0)));
  ON_FIRST(CHECK_OK(Shoal_Notify(INT_MAX, large_notice, 5)));
  CHECK_OK(Shoal_On_notice(INT_MIN, NULL, NULL));
  ON_FIRST(CHECK_OK(Shoal_Notify(INT_MIN, large_notice, 5)));
  CHECK_EQ(sum, notice_bytes_max + 2);
  CHECK_EQ(replaced, 0);
}

static void do_what_is_forbidden(const void* data, int bytes, void* calls) {
  (void)data;
  (void)bytes;
  int rank = -1;
  CHECK_OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  CHECK(rank >= 0 && MPI_Wtime() > 0);
  CHECK_REFUSED(MPI_Barrier(MPI_COMM_WORLD), MPI_ERR_OTHER, "a callback of shoal.h may not");
  CHECK_REFUSED(MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD), MPI_ERR_OTHER, "callback");
  CHECK_REFUSED(MPI_Finalize(), MPI_ERR_OTHER, "callback");
  MPI_Info info;
  CHECK_REFUSED(MPI_Info_create(&info), MPI_ERR_OTHER, "callback");
  CHECK_REFUSED(Shoal_Pause(), MPI_ERR_OTHER, "a callback may not wait for an operation");
  CHECK_REFUSED(Shoal_Notify(1, NULL, 0), MPI_ERR_OTHER, "a callback may not wait");
  CHECK_OK(Shoal_On_notice(1, NULL, NULL));
  ++*(atomic_int*)calls;
}

static void forbidden_calls(void) {
  static atomic_int calls;
  CHECK_OK(Shoal_On_notice(1, do_what_is_forbidden, &calls));
  ON_FIRST(CHECK_OK(Shoal_Notify(1, NULL, 0)));
  ON_FIRST(CHECK_OK(Shoal_Notify(1, NULL, 0)));
  CHECK_EQ(calls, 1);
}

static sem_t release;
static sem_t balanced;

static void linger(int event, void* context) {
  (void)context;
  if (event == SHOAL_BEFORE_PAUSE) sem_wait(&release);
  if (event == SHOAL_AFTER_PAUSE) sem_post(&balanced);
}

// Needs a short SHOAL_OPERATION_TIMEOUT.
static void overrunning(void) {
  const char* const cause = "rank 1 has a callback that has not returned";
  sem_init(&release, 0, 0);
  sem_init(&balanced, 0, 0);
  if (world_rank() == 1) CHECK_OK(Shoal_On_event(linger, NULL));
  ON_FIRST(CHECK_REFUSED(Shoal_Pause(), MPI_ERR_OTHER, cause));
  ON_FIRST(CHECK_REFUSED(Shoal_Move(1, "node2"), MPI_ERR_UNSUPPORTED_OPERATION, cause));
  sem_post(&release);
  if (world_rank() == 1) sem_wait(&balanced);
  check_heard(" b<pause a<pause a>pause b>pause");
}

static void bad_arguments(void) {
  static char long_name[PATH_MAX + 1];
  memset(long_name, 'x', PATH_MAX);
  CHECK_REFUSED(Shoal_Move(-1, "node2"), MPI_ERR_RANK, "rank");
  CHECK_REFUSED(Shoal_Move(3, "node2"), MPI_ERR_RANK, "no rank 3; its ranks are 0 to 2");
  CHECK_REFUSED(Shoal_Move(0, NULL), MPI_ERR_ARG, "host is a null pointer");
  CHECK_REFUSED(Shoal_Move(0, ""), MPI_ERR_ARG, "host is an empty string");
  CHECK_REFUSED(Shoal_Move(0, long_name), MPI_ERR_ARG, "the limit is 4095");
  CHECK_REFUSED(Shoal_Move(0, "no\033\xffhost"), MPI_ERR_ARG, "which has node1, node2, node3");
  CHECK_REFUSED(Shoal_Checkpoint(NULL), MPI_ERR_ARG, "folder is a null pointer");
  CHECK_REFUSED(Shoal_Checkpoint(""), MPI_ERR_ARG, "folder is an empty string");
  CHECK_REFUSED(Shoal_Notify(0, NULL, 1), MPI_ERR_BUFFER, "data is a null pointer");
  CHECK_REFUSED(Shoal_Notify(0, "", -1), MPI_ERR_COUNT, "bytes");
  CHECK_REFUSED(Shoal_Notify(0, large_notice, notice_bytes_max + 1), MPI_ERR_COUNT, "limit");
  CHECK_REFUSED(Shoal_On_event(NULL, NULL), MPI_ERR_ARG, "callback is a null pointer");
  check_heard("");
}

static void without_mpiexec(void) {
  pausing();
  notice_data();
  const char* const cause = "not started by mpiexec";
  CHECK_REFUSED(Shoal_Move(0, "node1"), MPI_ERR_UNSUPPORTED_OPERATION, cause);
  CHECK_REFUSED(Shoal_Checkpoint("saved"), MPI_ERR_UNSUPPORTED_OPERATION, cause);
}

int main(int argc, char** argv) {
  main_thread = pthread_self();
  CHECK_OK(Shoal_On_event(dawdle, NULL));
  CHECK_OK(Shoal_On_event(note_event, "a"));
  CHECK_REFUSED(Shoal_Pause(), MPI_ERR_OTHER, "before MPI_Init");
  MPI_Init(&argc, &argv);
  CHECK_OK(Shoal_On_event(note_event, "b"));
  play_scenario(argv[1], (const Scenario[]){{"pausing", pausing},
                                            {"adding_a_hook_in_a_pause", adding_a_hook_in_a_pause},
                                            {"moving", moving},
                                            {"moving_oneself", moving_oneself},
                                            {"moving_while_paused", moving_while_paused},
                                            {"clearing_an_obstacle", clearing_an_obstacle},
                                            {"checkpointing", checkpointing},
                                            {"notifying_from_all", notifying_from_all},
                                            {"notice_data", notice_data},
                                            {"forbidden_calls", forbidden_calls},
                                            {"overrunning", overrunning},
                                            {"bad_arguments", bad_arguments},
                                            {"without_mpiexec", without_mpiexec},
                                            {0}});
  CHECK_REFUSED(Shoal_Resume(), MPI_ERR_OTHER, "after MPI_Finalize");
  return 0;
}
