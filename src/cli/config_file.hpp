#pragma once

#include <string>

#include "cli/flags.hpp"

namespace shoal::cli {

// Puts the file's words in front of `words`, with ":" between its lines. Quotes, backslashes and
// '#' work as in a shell; nothing is expanded.
void insert_config_file(const std::string& path, Words& words);

}  // namespace shoal::cli
