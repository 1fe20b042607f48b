// The mpiexec or the daemon that a rank starts for itself. See control/adoption.hpp.
#pragma once

#include <string>

#include "control/adoption.hpp"

namespace shoal::rank {

// A process calls at most one of these with success.
void start_coordinator(const control::Adoption& adoption);
void start_daemon(const std::string& summons);

// Waits for the coordinator's next answer.
std::string read_adoption_answer();

// For MPI_Finalize. The process's exit then waits for what it started, and so for the job's other
// ranks: a resource manager kills what a host's tasks leave behind.
void await_adopter_at_exit();

}  // namespace shoal::rank
