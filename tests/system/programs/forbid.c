// forbid CALL COMMAND...: runs COMMAND with a system call forbidden, as a container's seccomp
// profile does. CALL is process_vm (readv and writev), membarrier or userfaultfd.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

static void forbid(int call) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
  CHECK(syscall(call, 0, 0, 0, 0, 0, 0) == -1 && errno == EPERM);
}

int main(int argc, char** argv) {
  CHECK(argc > 2);
  if (strcmp(argv[1], "membarrier") == 0) {
    forbid(SYS_membarrier);
  } else if (strcmp(argv[1], "userfaultfd") == 0) {
    forbid(SYS_userfaultfd);
  } else {
    CHECK_STR(argv[1], "process_vm");
    forbid(SYS_process_vm_readv);
    forbid(SYS_process_vm_writev);
  }
  execvp(argv[2], argv + 2);
  FAIL("cannot run %s: %s", argv[2], strerror(errno));
}
