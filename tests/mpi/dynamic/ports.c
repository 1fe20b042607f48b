// Ports and service names within one job.
// ranks: 2 5
#include <stdio.h>
#include <string.h>

#include "inter.h"

static void share_port(char* port, int opener) {
  if (world_rank() == opener) CHECK_OK(MPI_Open_port(MPI_INFO_NULL, port));
  MPI_Bcast(port, MPI_MAX_PORT_NAME, MPI_CHAR, opener, MPI_COMM_WORLD);
}

static void two_halves_connect_again_and_again(void) {
  char port[MPI_MAX_PORT_NAME] = "";
  share_port(port, 0);
  const int is_client = world_rank() % 2;
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, is_client, -world_rank(), &half);
  const int root = size_of(half) - 1;
  for (int round = 0; round < 3; ++round) {
    MPI_Comm inter;
    CHECK_OK((is_client ? MPI_Comm_connect : MPI_Comm_accept)(rank_in(half) == root ? port : NULL,
                                                              MPI_INFO_NULL, root, half, &inter));
    CHECK_EQ(size_of(inter) + remote_size_of(inter), world_size());
    exercise(inter, is_client);
    CHECK_OK(MPI_Comm_disconnect(&inter));
  }
  MPI_Comm_free(&half);
  if (world_rank() == 0) CHECK_OK(MPI_Close_port(port));
}

static void clients_wait_their_turn(void) {
  char port[MPI_MAX_PORT_NAME] = "";
  share_port(port, 0);
  int sum = 0;
  for (int left = world_rank() == 0 ? world_size() - 1 : 1; left > 0; --left) {
    MPI_Comm inter;
    CHECK_OK((world_rank() == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0,
                                                                      MPI_COMM_SELF, &inter));
    int other = world_rank();
    MPI_Sendrecv_replace(&other, 1, MPI_INT, 0, 0, 0, 0, inter, MPI_STATUS_IGNORE);
    sum += other;
    MPI_Comm_disconnect(&inter);
  }
  CHECK_EQ(sum, world_rank() == 0 ? world_size() * (world_size() - 1) / 2 : 0);
}

static void failures_reach_every_rank(void) {
  char port[MPI_MAX_PORT_NAME] = "";
  share_port(port, 1);
  MPI_Comm inter = MPI_COMM_SELF;
  MPI_Info soon;
  MPI_Info_create(&soon);
  MPI_Info_set(soon, "timeout", "1");
  CHECK_CLASS(MPI_Comm_connect(port, soon, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
  CHECK(inter == MPI_COMM_NULL);
  MPI_Info_set(soon, "timeout", "soon");
  CHECK_CLASS(MPI_Comm_accept(port, soon, 0, MPI_COMM_WORLD, &inter), MPI_ERR_INFO_VALUE);
  MPI_Info_free(&soon);
  CHECK_CLASS(MPI_Comm_connect("no port", MPI_INFO_NULL, 1, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
  CHECK_CLASS(MPI_Comm_connect(NULL, MPI_INFO_NULL, 1, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
  CHECK_CLASS(MPI_Comm_accept(port, MPI_INFO_NULL, 99, MPI_COMM_WORLD, &inter), MPI_ERR_ROOT);

  // Whether the closing comes before the connection or while that waits.
  if (world_rank() == 1) CHECK_OK(MPI_Close_port(port));
  if (world_rank() != 1) {
    CHECK_CLASS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT);
  }
  CHECK_CLASS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
  CHECK_CLASS(MPI_Close_port(port), MPI_ERR_PORT);
  inter = MPI_COMM_WORLD;
  CHECK_CLASS(MPI_Comm_disconnect(&inter), MPI_ERR_COMM);
}

static void names(void) {
  char port[MPI_MAX_PORT_NAME] = "";
  char found[MPI_MAX_PORT_NAME] = "";
  share_port(port, 0);
  // Other runs of this test may be the same user's.
  char service[2 * MPI_MAX_PORT_NAME];
  snprintf(service, sizeof service, "../a service/\n%s", port);
  CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
  CHECK_CLASS(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) CHECK_OK(MPI_Publish_name(service, MPI_INFO_NULL, port));
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_OK(MPI_Lookup_name(service, MPI_INFO_NULL, found));
  CHECK_STR(found, port);
  CHECK_CLASS(MPI_Publish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 1) CHECK_OK(MPI_Unpublish_name(service, MPI_INFO_NULL, port));
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  two_halves_connect_again_and_again();
  clients_wait_their_turn();
  failures_reach_every_rank();
  names();
  return MPI_Finalize();
}
