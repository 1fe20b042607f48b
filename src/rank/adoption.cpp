#include "rank/adoption.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"

namespace shoal::rank {

namespace {

// For the exit handler, which can be given nothing.
int lifeline = -1;
pid_t founder = 0;

// This library is in lib/, or in a folder for its ABI below that.
std::string installed_program(const char* name) {
  Dl_info library{};
  ::dladdr(&lifeline, &library);
  std::error_code error;
  std::filesystem::path folder = std::filesystem::canonical(library.dli_fname, error);
  if (error) {
    fail(ErrorClass::other, "cannot find {} from {}: {}", name, printable(library.dli_fname),
         error.message());
  }
  while (folder.has_relative_path() && folder.filename() != "lib") folder = folder.parent_path();
  return folder.parent_path() / name;
}

// False at the end of the pipe.
bool read_from_lifeline(void* data, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t size = ::read(lifeline, static_cast<char*>(data) + done, bytes - done);
    if (size == 0 || (size < 0 && errno != EINTR)) return false;
    if (size > 0) done += size;
  }
  return true;
}

// The program may have closed its standard descriptors, whose numbers the child needs.
Fd above_childs_descriptors(const Fd& fd) {
  Fd moved(::fcntl(fd.get(), F_DUPFD_CLOEXEC, control::adoption_descriptor + 1));
  if (!moved) fail_with_errno("cannot open a descriptor");
  return moved;
}

Fd memory_file_with(std::span<const std::byte> content) {
  const Fd file(::memfd_create("shoal-adoption", MFD_CLOEXEC));
  if (!file || ::pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content)) {
    fail_with_errno("cannot write a memory file");
  }
  return above_childs_descriptors(file);
}

void run_adopter(const char* name, std::span<const std::byte> input) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("cannot make a pipe");
  Fd read_end(ends[0]);
  const Fd write_end = above_childs_descriptors(Fd(ends[1]));
  const Fd file = memory_file_with(input);
  std::string program = installed_program(name);
  std::string flag = control::adopt_flag;
  const std::array<char*, 3> arguments{program.data(), flag.data(), nullptr};

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, file.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, write_end.get(), control::adoption_descriptor);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, control::adoption_descriptor + 1);
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (errno = error; error != 0) fail_with_errno("cannot run " + printable(program));
  int status = 0;  // it stays so if the program ignores SIGCHLD
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) fail(ErrorClass::other, "{} has failed", printable(program));
  lifeline = read_end.release();
  founder = ::getpid();
}

}  // namespace

void start_coordinator(const control::Adoption& adoption) {
  const std::vector<std::uint8_t> input = control::encode(adoption);
  run_adopter("bin/mpiexec", std::as_bytes(std::span(input)));
}

void start_daemon(const std::string& summons) {
  run_adopter("libexec/shoal-daemon", std::as_bytes(std::span(summons)));
}

std::string read_adoption_answer() {
  if (std::uint32_t length = 0; read_from_lifeline(&length, sizeof length)) {
    std::string answer(length, '\0');
    if (read_from_lifeline(answer.data(), length)) return answer;
  }
  ::close(std::exchange(lifeline, -1));
  fail(ErrorClass::other, "the mpiexec that was started for it has failed");
}

void await_adopter_at_exit() {
  if (lifeline < 0) return;
  std::atexit([] {
    if (::getpid() != founder) return;
    std::fflush(stdout);
    char ignored = 0;
    read_from_lifeline(&ignored, 1);
  });
}

}  // namespace shoal::rank
