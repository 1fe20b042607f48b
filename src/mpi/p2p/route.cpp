#include "mpi/p2p/route.hpp"

namespace shoal::mpi {

std::string send_failure_cause(const Status& status, int destination) {
  if (status.error == ErrorClass::revoked) return "the communicator is revoked";
  return text("rank {} has failed or left the job, so the message to it cannot be delivered",
              destination);
}

std::string receive_failure_cause(const Status& status, int source, Count capacity_bytes) {
  if (status.error == ErrorClass::revoked) return "the communicator is revoked";
  if (status.error == ErrorClass::truncate) {
    return text(
        "the message from rank {} with tag {} is longer than the {} bytes of the receive buffer; "
        "raise the count, which MPI_Probe and MPI_Get_count can tell",
        status.source, status.tag, capacity_bytes);
  }
  if (source == any_source) source = status.source;
  if (source == any_source)
    return "a rank that could have sent the message has failed; after MPIX_Comm_ack_failed, "
           "receives from MPI_ANY_SOURCE wait for the others";
  return text("rank {} has failed or left the job, so its message will not arrive", source);
}

}  // namespace shoal::mpi
