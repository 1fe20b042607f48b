// What the coordinator and a deputy say to each other. A deputy runs launchers on its behalf.
#pragma once

#include <map>

#include "control/daemon_messages.hpp"

namespace shoal::control {

// The first message: what mpiexec would give a launcher of its own.
struct Commission {
  std::map<std::string, std::string> environment;
  std::string folder;
};

// Answered by LauncherEnded. The deputy adds the secret to the summons.
struct RunLauncher {
  std::vector<std::string> command;
  Summons summons;
};

// Signals the launcher, and all that it has started on the deputy's host.
struct StopLauncher {
  Ticket ticket = 0;
  int signal = 0;
};

using ToDeputy = std::variant<Commission, RunLauncher, StopLauncher>;

struct LauncherEnded {
  Ticket ticket = 0;
};

std::vector<std::uint8_t> encode_to_deputy(const ToDeputy& message);
std::vector<std::uint8_t> encode(const LauncherEnded& message);
ToDeputy decode_to_deputy(std::span<const std::uint8_t> body);
LauncherEnded decode_from_deputy(std::span<const std::uint8_t> body);

}  // namespace shoal::control
