#include "runtime/launch/pool.hpp"

#include <sys/wait.h>

#include <cstring>

#include "base/error.hpp"
#include "control/greeting.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/io/child.hpp"

namespace shoal::runtime {
namespace {

constexpr std::size_t last_words_bytes_max = 4 << 10;

}  // namespace

std::string summons_bytes(const control::Summons& summons) {
  const control::Greeting greeting = control::make_greeting();
  const std::vector<std::uint8_t> frame = control::encode(summons);
  std::string bytes(reinterpret_cast<const char*>(&greeting), sizeof greeting);
  return bytes.append(frame.begin(), frame.end());
}

LauncherPool::LauncherPool(EventLoop& loop, OnEnd on_end)
    : loop_(loop), on_end_(std::move(on_end)), descriptor_limit_(raise_descriptor_limit()) {
  loop.on_signals({SIGCHLD}, [this](int) { reap(); });
}

// An empty pipe has room for a summons.
void LauncherPool::run(control::Ticket ticket, LaunchCommand command, std::string_view input) {
  const Pipe pipe = make_pipe();
  if (!write_all(pipe.write_end.get(), input)) fail_with_errno("cannot write to the launcher");
  run(ticket, std::move(command), pipe.read_end);
}

void LauncherPool::run(control::Ticket ticket, LaunchCommand command, const Fd& input) {
  Pipe errors = make_pipe();
  const Fd null = open_null_device();
  ChildSpec spec;
  spec.program = command.words.at(0);
  spec.arguments = std::move(command.words);
  spec.environment = std::move(command.environment);
  spec.descriptors = {input.get(), null.get(), errors.write_end.get()};
  spec.descriptor_limit = descriptor_limit_;
  spec.own_group = command.own_group;
  // What a terminal or a batch system sends to our group is ours to pass on.
  spec.ignored_signals = {SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGUSR1, SIGUSR2};
  spec.signal_when_orphaned = SIGTERM;
  const Child child = start_child(spec);
  if (child.error != 0) {
    fail(ErrorClass::other, "cannot run '{}': {}", spec.program, std::strerror(child.error));
  }
  tickets_[child.pid] = ticket;
  Run& started = runs_[ticket];
  started.name = spec.program;
  started.pid = child.pid;
  started.errors.emplace(loop_, std::move(errors.read_end)).when_readable([this, &started] {
    read_words(started);
  });
}

void LauncherPool::stop(control::Ticket ticket, int signal) const {
  const auto entry = runs_.find(ticket);
  if (entry == runs_.end()) return;
  const std::vector<Descendant> descendants = descendants_of(entry->second.pid);
  ::kill(entry->second.pid, signal);
  for (const Descendant& process : descendants) ::kill(process.pid, signal);
}

void LauncherPool::read_words(Run& run) {
  if (!run.errors) return;
  std::array<char, 64 << 10> buffer;
  const ssize_t size = ::read(run.errors->get(), buffer.data(), buffer.size());
  if (size == 0) return run.errors.reset();
  if (size > 0) run.words.append(buffer.data(), size);
  run.words.erase(0, run.words.size() - std::min(run.words.size(), last_words_bytes_max));
  run.errors->when_readable([this, &run] { read_words(run); });
}

std::string LauncherPool::last_words(control::Ticket ticket) {
  const auto entry = runs_.find(ticket);
  if (entry == runs_.end()) return {};
  read_words(entry->second);
  std::string words = std::exchange(entry->second.words, {});
  std::erase(words, '\r');
  return words.empty() ? words : ":\n" + words;
}

void LauncherPool::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto entry = tickets_.extract(pid);
    if (!entry) continue;
    const control::Ticket ticket = entry.mapped();
    const std::string words = last_words(ticket);
    const std::string name = std::move(runs_.extract(ticket).mapped().name);
    on_end_(ticket,
            WIFSIGNALED(status) ? text("{} was killed by {}", name, signal_name(WTERMSIG(status)))
                                : text("{} exited with status {}", name, WEXITSTATUS(status)),
            words);
  }
}

}  // namespace shoal::runtime
