// mpiexec's traditional syntax: FLAGS PROGRAM ARGUMENTS [: FLAGS PROGRAM ARGUMENTS]...
#pragma once

#include <string>

#include "cli/flags.hpp"
#include "cli/options.hpp"

namespace shoal::cli {

// Reads the files that flags name too. Throws an Error that names the flag and the mistake.
Options parse_command_line(Words words);

std::string help_text();

}  // namespace shoal::cli
