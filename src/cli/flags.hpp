// mpiexec's flags, in one table that yields the parser, the help and the suggestions.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>

#include "cli/options.hpp"

namespace shoal::cli {

// The words of the command line that have not been read yet.
using Words = std::deque<std::string>;

struct Flag {
  std::string_view names;   // separated by spaces; one dash or two make no difference
  std::string_view values;  // as the help shows them; empty if the flag takes none
  std::string_view help;    // empty for a flag that the help leaves out
  void (*apply)(Options& options, Words& words);
};

std::span<const Flag> flag_table();

// Removes the next word and returns it. Throws an Error if there is none.
std::string take(Words& words);

}  // namespace shoal::cli
