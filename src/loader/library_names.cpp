#include "loader/library_names.hpp"

#include "loader/freestanding.hpp"

namespace shoal::loader {
namespace {

constexpr int no_version = -1;
constexpr int any_version = -2;

struct Name {
  const char* stem;  // between "lib" and ".so"
  int version;       // the first number after ".so"
  Library library;
};

// The first match counts.
constexpr Name names[]{
    {"mpi_abi", 1, Library::standard_abi},
    {"mpi_abi", no_version, Library::standard_abi},
    {"mpi_abi", any_version, Library::other_abi},  // drafts of the standard

    {"mpi", 12, Library::mpich_abi},
    {"mpi", 0, Library::mpich_abi},  // MVAPICH 4, and MPICH built from its repository
    {"mpi", 40, Library::openmpi_abi},
    {"mpi", no_version, Library::any_abi},
    {"mpi", any_version, Library::other_abi},  // Open MPI before 3.0
    {"mpich", 12, Library::mpich_abi},
    {"mpich", no_version, Library::mpich_abi},
    {"mpich", any_version, Library::other_abi},
    {"mpi_mt", 12, Library::mpich_abi},  // Intel MPI before 2019

    {"mpifort_abi", any_version, Library::standard_fortran},
    {"mpifort", any_version, Library::mpich_fortran},
    {"mpichfort", any_version, Library::mpich_fortran},
    {"mpichf90", any_version, Library::mpich_fortran},
    {"mpicxx", any_version, Library::mpich_cxx},
    {"mpichcxx", any_version, Library::mpich_cxx},
    {"mpi_ilp64", any_version, Library::other_abi},

    {"mpi_cxx", 40, Library::openmpi_cxx},
    {"mpi_cxx", no_version, Library::openmpi_cxx},
    {"mpi_cxx", any_version, Library::other_abi},
    {"mpi_mpifh", 40, Library::openmpi_fortran},
    {"mpi_mpifh", no_version, Library::openmpi_fortran},
    {"mpi_mpifh", any_version, Library::other_abi},
    {"mpi_usempi", 40, Library::openmpi_fortran},
    {"mpi_usempi", no_version, Library::openmpi_fortran},
    {"mpi_usempi", any_version, Library::other_abi},
    {"mpi_usempi_ignore_tkr", 40, Library::openmpi_fortran},
    {"mpi_usempi_ignore_tkr", no_version, Library::openmpi_fortran},
    {"mpi_usempi_ignore_tkr", any_version, Library::other_abi},
    {"mpi_usempif08", 40, Library::openmpi_fortran},
    {"mpi_usempif08", no_version, Library::openmpi_fortran},
    {"mpi_usempif08", any_version, Library::other_abi},
    {"open-pal", any_version, Library::openmpi_internals},
    {"open-rte", any_version, Library::openmpi_internals},
    {"oshmem", any_version, Library::other_abi},
};

// `suffix` is what follows ".so".
bool has_version(const char* suffix, int wanted) {
  if (!*suffix) return wanted < 0;
  if (suffix[0] != '.' || suffix[1] < '0' || suffix[1] > '9') return false;
  return wanted == any_version || number_at(suffix + 1) == static_cast<std::size_t>(wanted);
}

}  // namespace

Library library_named(const char* path) {
  const char* stem = after(last_part(path), "lib");
  if (!stem) return Library::not_mpi;
  for (const Name& name : names) {
    const char* rest = after(stem, name.stem);
    const char* suffix = rest ? after(rest, ".so") : nullptr;
    if (suffix && has_version(suffix, name.version)) return name.library;
  }
  return Library::not_mpi;
}

}  // namespace shoal::loader
