// mpiexec's traditional syntax: FLAGS PROGRAM ARGUMENTS [: FLAGS PROGRAM ARGUMENTS]...
#pragma once

#include <string>

#include "cli/flags.hpp"
#include "cli/options.hpp"

namespace shoal::cli {

// Reads the files that flags name too. Throws an Error that names the flag and the mistake.
Options parse_command_line(Words words);

// Flags alone, laid over `options`. `allowed` has a name for each flag that may be given, and any
// other is refused with `refusal`.
Options parse_flags(Words words, Options options, std::span<const std::string_view> allowed,
                    std::string_view refusal);

std::string help_text();
// The lines of that text for these flags.
std::string help_for(std::span<const std::string_view> names);

}  // namespace shoal::cli
