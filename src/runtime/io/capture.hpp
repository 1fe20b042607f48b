// Asking another program a question.
#pragma once

#include <string>
#include <vector>

#include "runtime/job_spec.hpp"

namespace shoal::runtime {

// Runs it to its end, in `folder` unless that is empty, and gives its standard output. Throws an
// Error with its complaints if it fails, or has nothing else to say.
std::string output_of(std::vector<std::string> command, const Environment& environment,
                      const std::string& folder = {});

}  // namespace shoal::runtime
