// A new file's permissions, from the hint or the umask, do not restrict the call that makes it.
// ranks: 1 3
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "files.h"

// Permissions do not bind root, which a test may be.
static void become_ordinary(void) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
  CHECK_EQ(syscall(SYS_capget, &header, sets), 0);
  sets[0].effective &= ~(CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH));
  CHECK_EQ(syscall(SYS_capset, &header, sets), 0);
}

static int permissions_of(const char* path) {
  struct stat status;
  CHECK_EQ(stat(path, &status), 0);
  return (int)status.st_mode & 0777;
}

static int create(const char* path, const char* hint, MPI_File* file) {
  MPI_Info hints;
  MPI_Info_create(&hints);
  if (hint) MPI_Info_set(hints, "file_perm", hint);
  const int code =
      MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDWR | MPI_MODE_CREATE, hints, file);
  MPI_Info_free(&hints);
  return code;
}

static void check_new_file(const char* hint, mode_t mask, int expected) {
  const char* path = new_path();
  const mode_t old_mask = umask(mask);
  MPI_File file;
  CHECK_OK(create(path, hint, &file));
  umask(old_mask);
  CHECK_EQ(permissions_of(path), expected);
  int value = world_rank();
  CHECK_OK(MPI_File_write_at_all(file, value, &value, 1, MPI_BYTE, MPI_STATUS_IGNORE));
  value = 0;
  CHECK_OK(MPI_File_read_at_all(file, world_rank(), &value, 1, MPI_BYTE, MPI_STATUS_IGNORE));
  CHECK_EQ(value, world_rank());
  CHECK_OK(MPI_File_close(&file));

  // The hint gives no rights to a file that is there. But a move gives root its own back.
  if ((expected & 0600) == 0600) {
    CHECK_OK(create(path, "0666", &file));
    MPI_File_close(&file);
  } else if (!getenv("SHOAL_MOVE_SEED")) {
    CHECK_CLASS(create(path, "0666", &file), MPI_ERR_ACCESS);
  }
  CHECK_EQ(permissions_of(path), expected);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) unlink(path);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  become_ordinary();
  check_new_file("0640", 022, 0640);
  check_new_file("0444", 027, 0440);
  check_new_file("200", 022, 0200);
  check_new_file(NULL, 0222, 0444);
  MPI_Finalize();
}
