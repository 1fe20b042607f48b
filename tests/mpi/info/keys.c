// Info objects before MPI_Init, during the run and after MPI_Finalize, and MPI_INFO_ENV.
// ranks: 2
#include <stdlib.h>
#include <string.h>

#include "check.h"

static const char* value_of(MPI_Info info, const char* key) {
  static char value[MPI_MAX_INFO_VAL + 1];
  int length = sizeof value;
  int found = 0;
  MPI_Info_get_string(info, key, &length, value, &found);
  if (!found) return "absent";
  CHECK_EQ(length, strlen(value) + 1);
  return value;
}

static void sets_and_gets(void) {
  MPI_Info info;
  MPI_Info copy;
  MPI_Info_create(&info);
  MPI_Info_set(info, "zebra", "old");
  MPI_Info_set(info, "ant", "");
  MPI_Info_set(info, "zebra", "striped");
  MPI_Info_dup(info, &copy);
  MPI_Info_delete(info, "zebra");
  CHECK_STR(value_of(info, "zebra"), "absent");
  CHECK_STR(value_of(info, "ant"), "");
  MPI_Info_free(&info);
  CHECK(info == MPI_INFO_NULL);

  int number = 0;
  char key[MPI_MAX_INFO_KEY + 1];
  MPI_Info_get_nkeys(copy, &number);
  CHECK_EQ(number, 2);
  MPI_Info_get_nthkey(copy, 0, key);
  CHECK_STR(key, "zebra");

  // One call counts the terminating null in its length, and the other does not.
  int found = 0;
  char value[] = "#######";
  number = 0;
  MPI_Info_get_string(copy, "zebra", &number, value, &found);
  CHECK_EQ(number, 8);
  CHECK_STR(value, "#######");
  number = 4;
  MPI_Info_get_string(copy, "zebra", &number, value, &found);
  CHECK_STR(value, "str");
  MPI_Info_get(copy, "zebra", 4, value, &found);
  CHECK_STR(value, "stri");
  MPI_Info_get_valuelen(copy, "zebra", &number, &found);
  CHECK_EQ(number, 7);
  MPI_Info_free(&copy);
}

static void describes_a_command(void) {
  char* command[] = {"solver", "--steps", "9", NULL};
  MPI_Info info;
  MPI_Info_create_env(3, command, &info);
  CHECK_STR(value_of(info, "command"), "solver");
  CHECK_STR(value_of(info, "argv"), "--steps 9");
  MPI_Info_free(&info);
}

static void refuses_mistakes(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  char too_long[MPI_MAX_INFO_VAL + 2] = {0};
  memset(too_long, 'x', sizeof too_long - 1);
  MPI_Info info;
  MPI_Info_create(&info);
  CHECK_CLASS(MPI_Info_set(info, too_long, "value"), MPI_ERR_INFO_KEY);
  CHECK_CLASS(MPI_Info_set(info, "key", too_long), MPI_ERR_INFO_VALUE);
  CHECK_CLASS(MPI_Info_delete(info, "key"), MPI_ERR_INFO_NOKEY);
  CHECK_CLASS(MPI_Info_get_nthkey(info, 0, too_long), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Info_set(MPI_INFO_NULL, "key", "value"), MPI_ERR_INFO);
  MPI_Info_free(&info);
}

int main(int argc, char** argv) {
  sets_and_gets();
  describes_a_command();
  MPI_Info lasting;
  MPI_Info_create(&lasting);
  MPI_Info_set(lasting, "made", "early");

  MPI_Init(&argc, &argv);
  sets_and_gets();
  describes_a_command();
  CHECK_STR(value_of(MPI_INFO_ENV, "command"), argv[0]);
  CHECK_EQ(atoi(value_of(MPI_INFO_ENV, "maxprocs")), world_size());
  refuses_mistakes();
  MPI_Finalize();

  sets_and_gets();
  CHECK_STR(value_of(lasting, "made"), "early");
  MPI_Info_free(&lasting);
}
