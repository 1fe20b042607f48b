// How ranks that run already get a coordinator and daemons: a program that was started by itself,
// or the tasks of srun or of another launcher that speaks PMIx.
//
// Rank 0 runs `mpiexec --adopt` with an Adoption as its standard input. That answers with the
// summons of each host but the first, whose daemon it starts itself. The lowest rank of each such
// host runs `shoal-daemon --adopt` with that. When all have called, it answers with the name of
// each host's socket.
//
// Both programs leave their first process, so that the rank has no child that it did not start.
// They hold `adoption_descriptor` to their end.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/ids.hpp"

namespace shoal::control {

inline constexpr const char* adopt_flag = "--adopt";
// A pipe for the answers. Each is a 32-bit length, in this host's byte order, and that many bytes.
inline constexpr int adoption_descriptor = 3;

struct Adoption {
  struct Rank {
    HostId host{};
    std::uint32_t application = 0;
  };

  std::uint32_t job = 0;
  std::string program;
  std::vector<std::string> hosts = {};  // in the order of their lowest ranks; none for a lone rank
  std::vector<Rank> ranks = {};
};

std::vector<std::uint8_t> encode(const Adoption& adoption);
Adoption decode_adoption(std::span<const std::uint8_t> bytes);

// A launcher's variables are inherited, so they cannot tell its tasks from what those run in turn.
// A rank therefore has the name of its launcher's step in this variable too. A process that finds
// another name there is a task of a new step.
inline constexpr const char* step_variable = "SHOAL_STEP";
// Empty outside any step. `lookup` gives null for a variable that is not set.
std::string step_name(const std::function<const char*(const char*)>& lookup);

}  // namespace shoal::control
