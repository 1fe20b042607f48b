// The file names under which programs ask for an MPI.
#pragma once

namespace shoal::loader {

enum class Library {
  not_mpi,
  standard_abi,
  standard_fortran,
  mpich_abi,
  mpich_fortran,
  mpich_cxx,
  openmpi_abi,
  openmpi_fortran,
  openmpi_cxx,
  openmpi_internals,
  any_abi,
  other_abi,
};

// By the last part of `path`, such as "libmpi.so.12.2.2".
Library library_named(const char* path);

}  // namespace shoal::loader
