#include "fortran/sentinels.hpp"

// gfortran aligns a common block for vectors.
#define SHOAL_SENTINEL(TYPE, NAME, SYMBOL) \
  alignas(32) __attribute__((visibility("default"))) TYPE NAME asm(SYMBOL)
#define SHOAL_LINK_CONSTANT(TYPE, NAME) \
  SHOAL_SENTINEL(TYPE, f08_##NAME, "__mpi_f08_link_constants_MOD_mpi_" #NAME)

namespace shoal::fortran {

struct FirstBlock {
  int bottom;
  int in_place;
  int status[MPI_F_STATUS_SIZE];
};
struct SecondBlock {
  int statuses[MPI_F_STATUS_SIZE];
  int error_codes;
};
struct CharacterBlock {
  char argvs;
  char argv;
};

SHOAL_SENTINEL(FirstBlock, first_block, "mpipriv1_");
SHOAL_SENTINEL(SecondBlock, second_block, "mpipriv2_");
SHOAL_SENTINEL(CharacterBlock, character_block, "mpiprivc_");
SHOAL_SENTINEL(int, unweighted, "mpifcmb5_");
SHOAL_SENTINEL(int, weights_empty, "mpifcmb9_");
SHOAL_SENTINEL(int, buffer_automatic, "mpifcmba_");

SHOAL_SENTINEL(int, f08_bottom, "MPIR_F08_MPI_BOTTOM");
SHOAL_SENTINEL(int, f08_in_place, "MPIR_F08_MPI_IN_PLACE");
SHOAL_SENTINEL(MPI_Status, f08_status, "MPIR_F08_MPI_STATUS_IGNORE_OBJ");
SHOAL_SENTINEL(MPI_Status, f08_statuses, "MPIR_F08_MPI_STATUSES_IGNORE_OBJ");
SHOAL_LINK_CONSTANT(int, buffer_automatic);
SHOAL_LINK_CONSTANT(int, errcodes_ignore);
SHOAL_LINK_CONSTANT(int, unweighted);
SHOAL_LINK_CONSTANT(int, weights_empty);
SHOAL_LINK_CONSTANT(char, argv_null);
SHOAL_LINK_CONSTANT(char, argvs_null);

#ifndef MPI_ABI_VERSION
// By these, a C function that Fortran calls can tell that a status is to be ignored.
[[gnu::constructor]] static void tell_c_of_ignored_statuses() {
  MPI_F_STATUS_IGNORE = first_block.status;
  MPI_F_STATUSES_IGNORE = second_block.statuses;
  MPI_F08_STATUS_IGNORE = reinterpret_cast<MPI_F08_status*>(&f08_status);
  MPI_F08_STATUSES_IGNORE = reinterpret_cast<MPI_F08_status*>(&f08_statuses);
}
#endif

void* address_in_c(const void* buffer) {
  if (buffer == &first_block.bottom || buffer == &f08_bottom) return MPI_BOTTOM;
  if (buffer == &first_block.in_place || buffer == &f08_in_place) return MPI_IN_PLACE;
  if (buffer == &buffer_automatic || buffer == &f08_buffer_automatic) return MPI_BUFFER_AUTOMATIC;
  return const_cast<void*>(buffer);
}

void* address_in_fortran(void* buffer) {
  return buffer == MPI_BUFFER_AUTOMATIC ? &f08_buffer_automatic : buffer;
}

MPI_Status* to_status(int* status) {
  auto* const given = reinterpret_cast<MPI_Status*>(status);
  const bool is_ignored = status == first_block.status || status == second_block.statuses ||
                          given == &f08_status || given == &f08_statuses;
  return is_ignored ? MPI_STATUS_IGNORE : given;
}

int* to_weights(int* weights) {
  if (weights == &unweighted || weights == &f08_unweighted) return MPI_UNWEIGHTED;
  return weights == &weights_empty || weights == &f08_weights_empty ? MPI_WEIGHTS_EMPTY : weights;
}

int* to_error_codes(int* codes) {
  const bool is_ignored = codes == &second_block.error_codes || codes == &f08_errcodes_ignore;
  return is_ignored ? MPI_ERRCODES_IGNORE : codes;
}

bool is_no_arguments(const char* words) {
  return words == &character_block.argv || words == &character_block.argvs ||
         words == &f08_argv_null || words == &f08_argvs_null;
}

}  // namespace shoal::fortran
