// The launchers that this process runs, as mpiexec, as a deputy or as `shoal lend`.
//
// It reaps all of the process's children.
#pragma once

#include <sys/resource.h>

#include <map>
#include <optional>

#include "control/daemon_messages.hpp"
#include "runtime/io/event_loop.hpp"
#include "runtime/launch/launcher.hpp"

namespace shoal::runtime {

// What a daemon reads from its standard input.
std::string summons_bytes(const control::Summons& summons);

class LauncherPool {
 public:
  // `how` is such as "ssh exited with status 255", and `last_words` are as last_words() gives them.
  using OnEnd = std::function<void(control::Ticket ticket, const std::string& how,
                                   const std::string& last_words)>;

  LauncherPool(EventLoop& loop, OnEnd on_end);

  // Each throws an Error if the program cannot be run.
  void run(control::Ticket ticket, LaunchCommand command, const Fd& input);
  void run(control::Ticket ticket, LaunchCommand command, std::string_view input);
  // A launcher may be a script, so this signals its descendants too.
  void stop(control::Ticket ticket, int signal) const;

  // Takes the end of what it has written to standard error, as ":\nWORDS", or nothing.
  std::string last_words(control::Ticket ticket);

 private:
  struct Run {
    std::string name;
    pid_t pid = 0;
    std::optional<Descriptor> errors;
    std::string words;
  };

  void read_words(Run& run);
  void reap();

  EventLoop& loop_;
  const OnEnd on_end_;
  const rlimit descriptor_limit_;
  std::map<control::Ticket, Run> runs_;
  std::map<pid_t, control::Ticket> tickets_;
};

}  // namespace shoal::runtime
