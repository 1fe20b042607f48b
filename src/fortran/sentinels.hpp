// The constants that Fortran knows by their addresses: in the common blocks of mpif.h, and as
// variables of mpi_f08. Their symbols are MPICH's or Open MPI's, and a program may bring its own
// copies.
#pragma once

#include "fortran/symbols.hpp"

namespace shoal::fortran {

// Between a buffer's address in Fortran and in C. Only mpi_f08 ever gets one back.
void* address_in_c(const void* buffer);
void* address_in_fortran(void* buffer);

MPI_Status* to_status(int* status);
int* to_weights(int* weights);
int* to_error_codes(int* codes);
bool is_no_arguments(const char* words);

}  // namespace shoal::fortran
