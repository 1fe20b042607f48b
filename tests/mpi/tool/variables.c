// MPI_T: the settings and the engine's counters, from before MPI_Init to after MPI_Finalize.
// ranks: 2
// env: SHOAL_RECV_POOL_GROWTH=7
#include <stdlib.h>
#include <string.h>

#include "check.h"

static void a_setting(void) {
  int index = -1, room = 0, count = 0;
  CHECK_EQ(MPI_T_cvar_get_index("NO_SUCH", &index), MPI_T_ERR_INVALID_NAME);
  CHECK_EQ(MPI_T_cvar_get_index("SHOAL_RECV_POOL_GROWTH", &index), MPI_SUCCESS);
  char name[6];
  int name_room = sizeof name;
  MPI_Datatype type;
  MPI_T_cvar_get_info(index, name, &name_room, NULL, &type, NULL, NULL, &room, NULL, NULL);
  CHECK_STR(name, "SHOAL");
  CHECK(type == MPI_CHAR && room > 20);

  MPI_T_cvar_handle handle;
  MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
  char* value = malloc(count);
  const char* given = getenv("SHOAL_RECV_POOL_GROWTH");
  MPI_T_cvar_read(handle, value);
  CHECK_STR(value, given ? given : "32");
  CHECK_EQ(MPI_T_cvar_write(handle, value), MPI_T_ERR_CVAR_SET_NEVER);
  MPI_T_cvar_handle_free(&handle);
  CHECK_EQ(MPI_T_cvar_read(handle, value), MPI_T_ERR_INVALID_HANDLE);
  free(value);
}

static void categories_hold_all_variables(void) {
  int categories = 0, settings = 0, counters = 0;
  MPI_T_category_get_num(&categories);
  MPI_T_cvar_get_num(&settings);
  MPI_T_pvar_get_num(&counters);
  CHECK(settings > 0 && counters > 0);
  for (int i = 0; i < categories; ++i) {
    int cvars = 0, pvars = 0;
    MPI_T_category_get_info(i, NULL, NULL, NULL, NULL, &cvars, &pvars, NULL);
    settings -= cvars;
    counters -= pvars;
  }
  CHECK(settings == 0 && counters == 0);
  CHECK_EQ(MPI_T_category_get_cvars(categories, 0, NULL), MPI_T_ERR_INVALID_INDEX);
}

static void a_counter(void) {
  MPI_T_pvar_session session;
  MPI_T_pvar_handle handle;
  int index = -1, count = 0;
  MPI_T_pvar_session_create(&session);
  CHECK_EQ(MPI_T_pvar_get_index("posted_receives", MPI_T_PVAR_CLASS_LEVEL, &index), MPI_SUCCESS);
  MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
  MPI_Request requests[3];
  for (int i = 0; i < 3; ++i) MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
  for (int left = 3; left > 0; --left) {
    unsigned long long posted = 0;
    MPI_T_pvar_read(session, handle, &posted);
    CHECK_EQ(posted, left);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&requests[3 - left], MPI_STATUS_IGNORE);
  }
  CHECK_EQ(MPI_T_pvar_start(session, handle), MPI_T_ERR_PVAR_NO_STARTSTOP);
  CHECK_EQ(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
  MPI_T_pvar_session_free(&session);
  CHECK_EQ(MPI_T_pvar_reset(session, handle), MPI_T_ERR_INVALID_SESSION);
}

int main(int argc, char** argv) {
  int number = 0;
  CHECK_EQ(MPI_T_cvar_get_num(&number), MPI_T_ERR_NOT_INITIALIZED);
  MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
  a_setting();
  MPI_Init(&argc, &argv);
  categories_hold_all_variables();
  a_counter();
  MPI_Finalize();
  a_setting();
  CHECK_EQ(MPI_T_finalize(), MPI_SUCCESS);
  CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
}
