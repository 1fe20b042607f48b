#include "runtime/coordinator/fleet.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <cstring>

#include "base/error.hpp"
#include "control/greeting.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"
#include "runtime/rank_environment.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t launching_max = 64;
constexpr auto launch_time_max = 60s;
constexpr std::size_t last_words_bytes_max = 4 << 10;

// Into an empty pipe or socket, which has room for it.
void write_summons(const Fd& input, const control::Summons& summons) {
  const control::Greeting greeting = control::make_greeting();
  const std::vector<std::uint8_t> frame = control::encode(summons);
  std::string bytes(reinterpret_cast<const char*>(&greeting), sizeof greeting);
  bytes.append(frame.begin(), frame.end());
  if (!write_all(input.get(), bytes)) fail_with_errno("cannot write to the launcher");
}

// A launcher may be a script, whose children would outlive it.
void signal_family(pid_t pid, int signal) {
  const std::vector<Descendant> descendants = descendants_of(pid);
  ::kill(pid, signal);
  for (const Descendant& process : descendants) ::kill(process.pid, signal);
}

}  // namespace

Fleet::Fleet(EventLoop& loop, LauncherSpec launcher, std::optional<Ipv4Network> network,
             Listener& listener)
    : loop_(loop),
      launcher_(std::move(launcher)),
      network_(network),
      listener_(listener),
      secret_(random_token<Secret>()),
      descriptor_limit_(raise_descriptor_limit()),
      daemon_program_(installation_prefix() / "libexec" / "shoal-daemon"),
      next_launch_(loop) {
  loop.on_signals({SIGCHLD}, [this](int) { reap_launchers(); });
}

void Fleet::launch(HostId host, const std::string& name) {
  Daemon& daemon = daemons_.try_emplace(host, loop_, host, name).first->second;
  daemon.state = Daemon::State::queued;
  daemon.launcher = 0;
  daemon.launcher_errors.reset();
  daemon.last_words.clear();
  queue_.push_back(&daemon);
  next_launch_.set(0s, [this] { launch_queued(); });
}

void Fleet::launch_queued() {
  while (!queue_.empty() && launching_ < launching_max) {
    Daemon& daemon = *queue_.front();
    queue_.pop_front();
    if (daemon.state != Daemon::State::queued) continue;
    try {
      start_launcher(daemon);
    } catch (const Error& error) {
      lose(daemon, error.what());
    }
  }
  if (launching_ == 0) door_.reset();
}

void Fleet::start_launcher(Daemon& daemon) {
  if (launcher_.kind == LauncherSpec::Kind::local || local_host_.answers_to(daemon.name)) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      fail_with_errno("cannot make a socket");
    }
    Fd ours(ends[0]);
    const Fd theirs(ends[1]);
    write_summons(ours, {daemon.host, secret_, {}, 0});
    run_launcher(daemon, {daemon_program_}, theirs.get());
    return connect(daemon, std::move(ours));
  }

  std::vector<std::string> command = remote_command(launcher_, daemon.name, daemon_program_);
  if (!door_) {
    door_.emplace(loop_, secret_, network_, [this](HostId host, Fd socket) {
      const auto caller = daemons_.find(host);
      if (caller == daemons_.end() || caller->second.state != Daemon::State::launching) return;
      connect(caller->second, std::move(socket));
    });
  }
  const Pipe input = make_pipe();
  write_summons(input.write_end, door_->summons(daemon.host));
  run_launcher(daemon, std::move(command), input.read_end.get());
  enter(daemon, Daemon::State::launching);
  daemon.deadline.set(launch_time_max, [this, &daemon] {
    cancel(daemon.host);
    lose(daemon, text("no daemon called back within {} s", launch_time_max.count()));
  });
}

void Fleet::run_launcher(Daemon& daemon, std::vector<std::string> command, int input) {
  Pipe errors = make_pipe();
  const Fd null = open_null_device();
  ChildSpec spec;
  spec.program = daemon.launcher_name = command.front();
  spec.arguments = std::move(command);
  spec.environment = own_environment();
  leave_enclosing_job(spec.environment);
  spec.descriptors = {input, null.get(), errors.write_end.get()};
  spec.descriptor_limit = descriptor_limit_;
  // It stays in our process group, so that ssh can ask for a password, but what a terminal or a
  // batch system sends to the group is ours to pass on.
  spec.ignored_signals = {SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGUSR1, SIGUSR2};
  spec.signal_when_orphaned = SIGTERM;
  const Child child = start_child(spec);
  if (child.error != 0) {
    fail(ErrorClass::other, "cannot run '{}': {}", spec.program, std::strerror(child.error));
  }
  daemon.launcher = child.pid;
  launchers_.emplace(child.pid, &daemon);
  daemon.launcher_errors.emplace(loop_, std::move(errors.read_end));
  daemon.launcher_errors->when_readable([this, &daemon] { read_last_words(daemon); });
}

void Fleet::read_last_words(Daemon& daemon) {
  if (!daemon.launcher_errors) return;
  std::array<char, 64 << 10> buffer;
  const ssize_t size = ::read(daemon.launcher_errors->get(), buffer.data(), buffer.size());
  if (size == 0) return daemon.launcher_errors.reset();
  std::string& words = daemon.last_words;
  if (size > 0) words.append(buffer.data(), size);
  words.erase(0, words.size() - std::min(words.size(), last_words_bytes_max));
  daemon.launcher_errors->when_readable([this, &daemon] { read_last_words(daemon); });
}

void Fleet::reap_launchers() {
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto entry = launchers_.extract(pid);
    if (!entry || entry.mapped()->launcher != pid) continue;
    Daemon& daemon = *entry.mapped();
    daemon.launcher = 0;
    // A daemon that has connected does not need its launcher.
    if (daemon.state != Daemon::State::launching) continue;
    lose(daemon,
         WIFSIGNALED(status)
             ? text("{} was killed by {}", daemon.launcher_name, signal_name(WTERMSIG(status)))
             : text("{} exited with status {}", daemon.launcher_name, WEXITSTATUS(status)));
  }
  listener_.launcher_exited();
}

void Fleet::connect(Daemon& daemon, Fd socket) {
  enter(daemon, Daemon::State::connected);
  daemon.last_words.clear();  // a login's banner explains no later failure
  daemon.connection.emplace(
      loop_, std::move(socket),
      [this, &daemon](std::span<const std::uint8_t> body) { receive(daemon, body); },
      [this, &daemon] { lose(daemon, "the connection to its daemon broke"); });
  listener_.daemon_connected(daemon.host);
}

void Fleet::receive(Daemon& daemon, std::span<const std::uint8_t> body) {
  try {
    const control::FromDaemon message = control::decode_from_daemon(body);
    if (message.host != daemon.host) fail(ErrorClass::intern, "its daemon spoke for another host");
    if (std::holds_alternative<control::Done>(message.report)) enter(daemon, Daemon::State::gone);
    listener_.daemon_reported(daemon.host, message.report);
  } catch (const Error& error) {
    lose(daemon, error.what());
  }
}

void Fleet::lose(Daemon& daemon, std::string cause) {
  enter(daemon, Daemon::State::gone);
  read_last_words(daemon);
  std::erase(daemon.last_words, '\r');
  if (!daemon.last_words.empty()) cause += ":\n" + daemon.last_words;
  listener_.daemon_lost(daemon.host, cause);
}

void Fleet::cancel(HostId host) {
  Daemon& daemon = daemons_.at(host);
  enter(daemon, Daemon::State::gone);
  if (daemon.launcher != 0) signal_family(daemon.launcher, SIGTERM);
}

void Fleet::enter(Daemon& daemon, Daemon::State state) {
  if (daemon.state == Daemon::State::launching) {
    --launching_;
    daemon.deadline.cancel();
    next_launch_.set(0s, [this] { launch_queued(); });
  }
  daemon.state = state;
  if (state == Daemon::State::launching) ++launching_;
  if (state == Daemon::State::gone) daemon.connection.reset();
}

void Fleet::send(HostId host, const control::Order& order) {
  const auto entry = daemons_.find(host);
  if (entry == daemons_.end() || !entry->second.connection) return;
  entry->second.connection->send(control::encode(control::ToDaemon{host, order}));
}

void Fleet::flush() {
  for (auto& [host, daemon] : daemons_) {
    if (daemon.connection) daemon.connection->flush();
  }
}

void Fleet::kill_launchers() {
  for (const auto& [pid, daemon] : std::exchange(launchers_, {})) {
    signal_family(pid, SIGKILL);
    daemon->launcher = 0;
  }
}

}  // namespace shoal::runtime
