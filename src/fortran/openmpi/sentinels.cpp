// Open MPI has one set of them for all three interfaces, which its C library defines.
#include "fortran/sentinels.hpp"

namespace shoal::fortran {

void* address_in_c(const void* buffer) {
  if (buffer == &mpi_fortran_bottom_) return MPI_BOTTOM;
  if (buffer == &mpi_fortran_in_place_) return MPI_IN_PLACE;
  if (buffer == &mpi_fortran_buffer_automatic_) return MPI_BUFFER_AUTOMATIC;
  return const_cast<void*>(buffer);
}

void* address_in_fortran(void* buffer) {
  return buffer == MPI_BUFFER_AUTOMATIC ? &mpi_fortran_buffer_automatic_ : buffer;
}

MPI_Status* to_status(int* status) {
  const bool is_ignored = status == &mpi_fortran_status_ignore_.MPI_SOURCE ||
                          status == &mpi_fortran_statuses_ignore_.MPI_SOURCE;
  return is_ignored ? MPI_STATUS_IGNORE : reinterpret_cast<MPI_Status*>(status);
}

int* to_weights(int* weights) {
  if (weights == &mpi_fortran_unweighted_) return MPI_UNWEIGHTED;
  return weights == &mpi_fortran_weights_empty_ ? MPI_WEIGHTS_EMPTY : weights;
}

int* to_error_codes(int* codes) {
  return codes == &mpi_fortran_errcodes_ignore_ ? MPI_ERRCODES_IGNORE : codes;
}

bool is_no_arguments(const char* words) {
  return words == &mpi_fortran_argv_null_ || words == &mpi_fortran_argvs_null_;
}

}  // namespace shoal::fortran
