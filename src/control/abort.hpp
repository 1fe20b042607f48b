#pragma once

#include <cstdint>
#include <string>

namespace shoal::control {

// Ends the job with this exit status, or counts as the rank's failure if the job can bear that.
// `reason` is shown once, by mpiexec.
struct Abort {
  enum class Cause : std::uint8_t {
    program,
    own_wish,  // MPI_Abort on MPI_COMM_SELF
    loss,      // a fatal error because of a lost peer, or a revoked communicator
  };

  int status = 1;
  std::string reason;
  Cause cause = Cause::program;
};

}  // namespace shoal::control
