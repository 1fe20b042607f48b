#include "runtime/io/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <unordered_map>

#include "base/error.hpp"
#include "base/signals.hpp"

namespace shoal::runtime {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Runs in the parent's memory, so it makes only system calls. It returns if one fails.
void become(const ChildSpec& spec, pid_t parent, char* const* arguments, char* const* variables) {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    action.sa_handler = std::ranges::count(spec.ignored_signals, number) ? SIG_IGN : SIG_DFL;
    ::sigaction(number, &action, nullptr);
  }
  if (spec.own_group && ::setpgid(0, 0) != 0) return;
  if (::prctl(PR_SET_PDEATHSIG, spec.signal_when_orphaned) != 0 || ::getppid() != parent) return;
  int target = 0;
  for (const int descriptor : spec.descriptors) {
    if (::dup2(descriptor, target++) < 0) return;
  }
  ::closefrom(target);
  if (::setrlimit(RLIMIT_NOFILE, &spec.descriptor_limit) != 0 || !spec.cpus.apply()) return;
  if (!spec.working_directory.empty() && ::chdir(spec.working_directory.c_str()) != 0) return;
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execvpe(spec.program.c_str(), arguments, variables);
}

// posix_spawn can neither bind a child nor tie its life to ours, and fork copies page tables.
[[gnu::noinline]] Child fork_and_become(const ChildSpec& spec, char* const* arguments,
                                        char* const* variables) {
  const pid_t parent = ::getpid();
  volatile int error = 0;
  const pid_t pid = ::vfork();
  if (pid == 0) {
    become(spec, parent, arguments, variables);
    error = errno;
    ::_exit(127);
  }
  if (pid < 0) return {-1, errno};
  if (error == 0) return {pid, 0};
  ::waitpid(pid, nullptr, 0);
  return {-1, error};
}

// Gives the parent's id, or 0 if the process is gone.
pid_t read_process(const std::filesystem::path& folder, Descendant& process) {
  const Fd file(::open((folder / "stat").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> line{};
  if (!file || ::read(file.get(), line.data(), line.size() - 1) <= 0) return 0;
  // The program's name, in parentheses, may hold any character.
  const char* after_name = std::strrchr(line.data(), ')');
  pid_t parent = 0;
  if (!after_name || std::sscanf(line.data(), "%d", &process.pid) != 1 ||
      std::sscanf(after_name, ") %*c %d %d %d", &parent, &process.group, &process.session) != 3) {
    return 0;
  }
  return parent;
}

}  // namespace

Child start_child(const ChildSpec& spec) {
  std::vector<std::string> assignments;
  assignments.reserve(spec.environment.size());
  for (const auto& [name, value] : spec.environment) {
    assignments.emplace_back(name).append("=").append(value);
  }
  const std::vector<char*> arguments = pointers_to(spec.arguments);
  const std::vector<char*> variables = pointers_to(assignments);

  // None of our handlers may run in the child.
  const AllSignalsBlocked blocked;
  return fork_and_become(spec, arguments.data(), variables.data());
}

void leave_parent() {
  const pid_t pid = ::fork();
  if (pid < 0) fail_with_errno("cannot start a process");
  if (pid > 0) ::_exit(0);
  ::setsid();
  ::dup2(open_null_device().get(), STDIN_FILENO);
}

rlimit raise_descriptor_limit() {
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  const rlimit raised{before.rlim_max, before.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
  return before;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::array<Fd, 2> make_socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_with_errno("cannot make a pair of sockets");
  }
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd duplicate(int descriptor, int lowest) {
  Fd copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, lowest));
  if (!copy) fail_with_errno("cannot copy a descriptor");
  return copy;
}

Fd open_null_device() {
  Fd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!null) fail_with_errno("cannot open /dev/null");
  return null;
}

std::vector<Descendant> descendants_of(pid_t ancestor) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::read_symlink("/proc/self", error) != std::to_string(::getpid())) return {};
  std::unordered_map<pid_t, std::vector<Descendant>> children;
  for (fs::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
    if (!std::isdigit(entry->path().filename().native().front())) continue;
    Descendant process;
    if (const pid_t parent = read_process(entry->path(), process)) {
      children[parent].push_back(process);
    }
  }
  std::vector<Descendant> found = std::exchange(children[ancestor], {});
  for (std::size_t i = 0; i < found.size(); ++i) {
    const std::vector<Descendant> more = std::exchange(children[found[i].pid], {});
    found.insert(found.end(), more.begin(), more.end());
  }
  return found;
}

std::string signal_name(int number) {
  const char* name = ::sigabbrev_np(number);
  return name ? text("SIG{}", name) : text("signal {}", number);
}

}  // namespace shoal::runtime
