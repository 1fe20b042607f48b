// Between the core's statuses and the program's.
#pragma once

#include "binding/arguments.hpp"

namespace shoal::binding {

// Leaves MPI_ERROR alone.
inline void write_status(MPI_Status& to, const mpi::Status& from) {
  to.MPI_SOURCE = from_rank(from.source);
  to.MPI_TAG = from.tag == mpi::any_tag ? MPI_ANY_TAG : from.tag;
  abi::set_private_fields(to, from.bytes, from.cancelled);
}

// Null if the program ignores them.
inline MPI_Status* to_statuses(MPI_Status* statuses, int count) {
  if (statuses == MPI_STATUSES_IGNORE) return nullptr;
  return to_span(statuses, count, "status").data();
}

// A status that the call cannot do without.
template <class Status>
Status& given_status(Status* status) {
  if (status == MPI_STATUS_IGNORE) fail(ErrorClass::arg, "status is MPI_STATUS_IGNORE");
  return pointee(status, "status");
}

// The core fills it, and it reaches the program when the call ends, by an error too.
class StatusOutput {
 public:
  explicit StatusOutput(MPI_Status* place) : place_(to_statuses(place, 1)) {}
  StatusOutput(const StatusOutput&) = delete;
  ~StatusOutput() {
    if (place_) write_status(*place_, status_);
  }

  operator mpi::Status&() { return status_; }
  // Passes `found` on.
  bool write_if(bool found) {
    if (!found) place_ = nullptr;
    return found;
  }

 private:
  MPI_Status* place_;
  mpi::Status status_;
};

}  // namespace shoal::binding
