// The small languages inside the values of mpiexec's flags. Each throws an Error that names a
// mistake and what would be right.
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "base/words.hpp"
#include "cli/options.hpp"

namespace shoal::cli {

// From 1 to the most ranks that a job may have.
std::uint32_t parse_count(std::string_view words);

// "90", "1.5s", "10m", "1h30m" or "1:30:00". Zero gives no value.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view words);

// "USR1", "SIGusr1" or "10", for a signal that mpiexec can set aside. "none" gives 0.
int parse_signal(std::string_view words);

void read_map_by(Options& options, std::string_view words);
void read_rank_by(Options& options, std::string_view words);
void read_bind_to(Options& options, std::string_view words);

// Leaves a warning that Shoal cannot honour `what`.
void pass_over(Options& options, std::string_view what, std::string_view instead);
// The same for a list of CPUs. It leaves the ranks unbound, for jobs may share a host by such
// lists.
void pass_over_cpu_list(Options& options, std::string_view what);

inline constexpr std::string_view no_such_launcher =
    "hosts are reached by ssh, srun or oarsh, or by -launcher-exec PROG";
inline constexpr std::string_view no_output_files =
    "output goes to that of mpiexec, and with --output-filename DIR also to a file for each rank";
inline constexpr std::string_view no_timestamps = "lines of output get no time";

[[noreturn]] void fail_choice(std::string_view word, const std::vector<std::string_view>& names);

// The value that `word` names, in any letter case.
template <class Value>
Value choose(std::string_view word,
             std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::vector<std::string_view> names;
  for (const auto& [name, value] : choices) {
    if (name == lower_case(word)) return value;
    names.push_back(name);
  }
  fail_choice(word, names);
}

}  // namespace shoal::cli
