// Starting processes, and finding those that they started.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "runtime/binding.hpp"

namespace shoal::runtime {

struct ChildSpec {
  std::string program;                 // looked up in this process's PATH unless it has a slash
  std::vector<std::string> arguments;  // from argv[0] on
  Environment environment;
  std::string working_directory;  // empty: this process's
  // They become its 0, 1, 2 and so on, and it gets no other. None may be among those numbers.
  std::vector<int> descriptors;
  rlimit descriptor_limit{};
  CpuMask cpus;
  bool own_group = false;
  std::vector<int> ignored_signals;  // the others get their default action, and none is blocked
  int signal_when_orphaned = SIGKILL;
};

struct Child {
  pid_t pid = -1;
  int error = 0;  // an errno, if the program did not start
};

Child start_child(const ChildSpec& spec);

// Goes on in a new process and session, with /dev/null for standard input, while the caller exits
// with 0. Neither its parent nor that one's terminal has any more to do with it.
void leave_parent();

// Raises the soft limit to the hard one, and gives the old limits, for children to get back.
rlimit raise_descriptor_limit();

struct Pipe {
  Fd read_end;
  Fd write_end;
};
Pipe make_pipe();
std::array<Fd, 2> make_socket_pair();
Fd open_null_device();
// With a number of at least `lowest`.
Fd duplicate(int descriptor, int lowest = 0);

struct Descendant {
  pid_t pid = 0;
  pid_t group = 0;
  pid_t session = 0;
};
// Reads all of /proc. It finds none if /proc belongs to another pid namespace.
std::vector<Descendant> descendants_of(pid_t ancestor);

// Such as "SIGSEGV".
std::string signal_name(int number);

}  // namespace shoal::runtime
