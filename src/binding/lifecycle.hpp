// How a process starts, ends and aborts.
#pragma once

#include <string_view>

#include "mpi/session/session.hpp"

namespace shoal::rank {
class Desk;
class Process;
}  // namespace shoal::rank

namespace shoal::binding {

// It is there before MPI_Init and after MPI_Finalize, and needs no gate.
rank::Desk& the_desk();

// These need the gate.
void initialize(mpi::ThreadLevel level);
void finalize();
// Once there has been a session, another may follow. So the process stays in its job until it
// exits.
Ref<mpi::Session> open_session(const mpi::Info* hints, mpi::ErrorHandler& handler);
void close_session(mpi::Session& session);
rank::Process& the_process();
// The end of finalize(), for a process that has left the job in another way.
void leave_mpi();

// MPI_Pcontrol. It takes the gate itself.
int control_profiling(int level);

// Ends the job, and shows "CALL on rank R: CAUSE". It takes no gate and, as a rule, no memory, so
// it works on any thread at any time, in a signal handler too.
[[noreturn]] void abort_job(int code, std::string_view call, std::string_view cause);
// MPI_Abort.
[[noreturn]] void abort_at_request(int code, bool only_self);

}  // namespace shoal::binding
