// `shoal restart DIR FLAG...` checks the build that the checkpoint carries, and becomes that
// build's `mpiexec --restart DIR FLAG...`. This is the second half.
#pragma once

#include "cli/flags.hpp"

namespace shoal::cli {

// Frozen for ever, with the manifest.
inline constexpr std::string_view restart_flag = "--restart";

// From the words above, the saved job with the flags laid over it, for rebuild_job().
Options read_restart(Words words);

std::vector<std::string_view> restart_flag_names();
std::string restart_help_text();

}  // namespace shoal::cli
