#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace shoal::cli {

// Why a command was not done. The kinds are listed in docs/shoal.md.
struct Failure : std::runtime_error {
  Failure(std::string failure_kind, std::vector<std::string> lines, int by_signal = 0)
      : std::runtime_error(failure_kind),
        kind(std::move(failure_kind)),
        causes(std::move(lines)),
        signal(by_signal) {}

  std::string kind;
  std::vector<std::string> causes;
  int signal;  // that interrupted the command, or 0
};

}  // namespace shoal::cli
