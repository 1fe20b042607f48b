// The mpiexec that a program starts for itself, if it was started without one and then spawns or
// uses a port.
#pragma once

#include <cstdint>
#include <string>

namespace shoal::rank {

// Gives the name of the daemon's socket.
std::string start_coordinator(std::uint32_t job);

// For MPI_Finalize. The process's exit then waits for the spawned ranks, as mpiexec's would.
void await_coordinator_at_exit();

}  // namespace shoal::rank
