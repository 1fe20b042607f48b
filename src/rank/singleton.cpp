#include "rank/singleton.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "control/rank_messages.hpp"

namespace shoal::rank {

namespace {

// For the exit handler, which can be given nothing.
int lifeline = -1;
pid_t founder = 0;

// This library is in lib/, or in a folder for its ABI below that.
std::string find_mpiexec() {
  Dl_info library{};
  ::dladdr(&lifeline, &library);
  std::error_code error;
  std::filesystem::path folder = std::filesystem::canonical(library.dli_fname, error);
  if (error) {
    fail(ErrorClass::other, "cannot find mpiexec from {}: {}", printable(library.dli_fname),
         error.message());
  }
  while (folder.has_relative_path() && folder.filename() != "lib") folder = folder.parent_path();
  return folder.parent_path() / "bin/mpiexec";
}

// Up to the end of a line or of the pipe.
std::string read_line(int pipe) {
  std::string line;
  for (char letter = 0;;) {
    const ssize_t size = ::read(pipe, &letter, 1);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0 || letter == '\n') return line;
    line += letter;
  }
}

void run_mpiexec(std::uint32_t job, const Fd& answer) {
  std::array<std::string, 4> words{find_mpiexec(), control::adopt_flag, std::to_string(job),
                                   program_invocation_short_name};
  std::array<char*, words.size() + 1> arguments{};
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, answer.get(), control::adoption_descriptor);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (errno = error; error != 0) fail_with_errno("cannot run " + printable(words[0]));
  while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

std::string start_coordinator(std::uint32_t job) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("cannot make a pipe");
  Fd read_end(ends[0]);
  run_mpiexec(job, Fd(ends[1]));
  std::string socket = read_line(read_end.get());
  if (socket.empty()) fail(ErrorClass::other, "the mpiexec that was started for it has failed");
  lifeline = read_end.release();
  founder = ::getpid();
  return socket;
}

void await_coordinator_at_exit() {
  if (lifeline < 0) return;
  std::atexit([] {
    if (::getpid() != founder) return;
    std::fflush(stdout);
    read_line(lifeline);
  });
}

}  // namespace shoal::rank
