// What the user asked of `shoal`.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace shoal::cli {

struct Invocation {
  std::string command;   // empty until it is known
  std::string printout;  // help or the version, to print in place of running the command
  bool json = false;
  bool progress = false;
  std::string job;
  bool all = false;                          // ps, status, why
  bool follow = false;                       // events
  bool once = false;                         // top
  std::chrono::milliseconds interval{1000};  // top
  int tag = 0;                               // notify
  std::string notice;                        // notify
  std::string ranks;                         // move: such as "0-3,8"
  std::string host;                          // move, replace
  std::string hosts;                         // grow, drain, shrink: as -hosts takes them
  bool rebalance = false;                    // grow, lend
  bool release = false;                      // drain
  bool idle = false;                         // lend
  std::uint32_t margin_s = 60;               // lend
  std::uint32_t number = 0;                  // resize: of ranks; replace: the rank
  std::uint32_t timeout_s = 0;               // resize, shrink, replace, lend
  std::string folder;                        // checkpoint: absolute
  bool stop = false;                         // checkpoint
  bool dry_run = false;                      // move, checkpoint, drain
  std::vector<std::string> words;            // restart: as they came; replace: the program
};

struct CommandHelp {
  struct Argument {
    std::string usage;
    std::string meaning;
  };

  std::string synopsis;
  std::string effect;
  std::vector<Argument> arguments;  // but for those that every command takes
};
std::vector<CommandHelp> help_for_commands();

// A folder as the user typed it. Throws an Error if it is empty.
std::string absolute_folder(const std::string& words);

// Throws a Failure, after setting `command` and `json` so that it can be reported.
void read_invocation(std::vector<std::string> words, Invocation& invocation);

}  // namespace shoal::cli
