// shoal-daemon. It reads its summons from standard input, and then splits in two: the daemon
// proper, and above it a keeper, whose one job is to kill what is left if the daemon is killed.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "control/adoption.hpp"
#include "control/greeting.hpp"
#include "runtime/daemon/daemon.hpp"
#include "runtime/daemon/reaper.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"
#include "runtime/io/connection.hpp"
#include "runtime/io/handshake.hpp"
#include "runtime/launch/deputy.hpp"

namespace shoal::runtime {
namespace {

constexpr std::size_t summons_bytes_max = 64 << 10;

void read_input(void* buffer, std::size_t size) {
  if (!read_exactly(STDIN_FILENO, buffer, size)) {
    fail(ErrorClass::other,
         "shoal-daemon is started by mpiexec, through a launcher that passes standard input on");
  }
}

control::Summons read_summons() {
  control::Greeting greeting{};
  read_input(&greeting, sizeof greeting);
  control::require_same_protocol(greeting, "mpiexec");
  std::array<std::uint8_t, 4> header{};
  read_input(header.data(), header.size());
  std::vector<std::uint8_t> body(std::min<std::size_t>(frame_length(header), summons_bytes_max));
  read_input(body.data(), body.size());
  return control::decode_summons(body);
}

// Leaves /dev/null in its place.
Fd take_standard_input() {
  Fd input(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3));
  if (!input || ::dup2(open_null_device().get(), STDIN_FILENO) < 0) {
    fail_with_errno("cannot move standard input");
  }
  return input;
}

int keep(pid_t daemon) {
  ::prctl(PR_SET_NAME, "shoal-keeper");
  EventLoop loop;
  int status = 0;
  Reaper reaper(
      loop,
      [&](pid_t, int wait_status) {
        if (wait_status == 0) return loop.stop();
        status = 1;
        reaper.end(SIGKILL);
      },
      [&] { loop.stop(); });
  reaper.adopt(daemon);
  loop.on_signals({SIGTERM}, [&](int) { reaper.signal_groups(SIGTERM); });
  reaper.reap();
  loop.run();
  return status;
}

int run(bool adopts) {
  const control::Summons summons = read_summons();
  Fd parent = take_standard_input();
  if (summons.deputy_ticket != 0) split_off_deputy(summons);
  if (!summons.addresses.empty()) parent = dial_parent(summons, summons.ticket);
  if (adopts) leave_parent();

  // From here on, neither the launcher's end nor a terminal's signals concern us.
  ::prctl(PR_SET_PDEATHSIG, 0);
  ::setsid();
  for (const int signal : {SIGHUP, SIGPIPE, SIGUSR1, SIGUSR2}) ::signal(signal, SIG_IGN);
  ::signal(SIGCHLD, SIG_DFL);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);

  const pid_t daemon = ::fork();
  if (daemon < 0) fail_with_errno("cannot start a process");
  if (daemon > 0) {
    parent.reset();
    return keep(daemon);
  }
  ::setsid();
  run_daemon(summons, std::move(parent));
  return 0;
}

}  // namespace
}  // namespace shoal::runtime

int main(int argc, char** argv) {
  try {
    return shoal::runtime::run(argc == 2 &&
                               std::string_view(argv[1]) == shoal::control::adopt_flag);
  } catch (const std::exception& error) {
    shoal::warn(shoal::cause_of(error));
    return 1;
  }
}
