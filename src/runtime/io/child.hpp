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
  std::array<int, 3> stdio{};     // all above 2; the child gets no other descriptor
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

// Raises the soft limit to the hard one, and gives the old limits, for children to get back.
rlimit raise_descriptor_limit();

struct Pipe {
  Fd read_end;
  Fd write_end;
};
Pipe make_pipe();
Fd open_null_device();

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
