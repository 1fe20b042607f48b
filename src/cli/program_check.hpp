// Files that are given as a program and are none. Each rank would fail by itself, in the words of a
// shell or of `env`.
#pragma once

#include "runtime/job_spec.hpp"

namespace shoal::cli {

// Throws runtime::CannotRun. Whatever this host cannot see is left for the daemons to judge.
void check_program(const runtime::Application& application);

}  // namespace shoal::cli
