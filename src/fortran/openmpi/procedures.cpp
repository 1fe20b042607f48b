// The procedures that only Open MPI's modules call.
#include "fortran/arguments.hpp"

// MPI_SIZEOF has one for each type and rank. The assembler repeats the alias for the ranks.
#define SHOAL_SIZEOF_ALL_RANKS(TYPE, BYTES)                                                   \
  SHOAL_EXPORT void shoal_sizeof_##TYPE(void*, int* size, int* ierror) {                      \
    *size = BYTES;                                                                            \
    tell(ierror, MPI_SUCCESS);                                                                \
  }                                                                                           \
  asm(".irp rank, scalar, r1, r2, r3, r4, r5, r6, r7, r8, r9, r10, r11, r12, r13, r14, r15\n" \
      ".irp name, mpi_sizeof_" #TYPE "_\\rank\\()_, pmpi_sizeof_" #TYPE                       \
      "_\\rank\\()_\n"                                                                        \
      ".weak \\name\n.type \\name, @function\n.set \\name, shoal_sizeof_" #TYPE "\n.endr\n.endr")

namespace shoal::fortran {
extern "C" {

SHOAL_SIZEOF_ALL_RANKS(character, 1);
SHOAL_SIZEOF_ALL_RANKS(logical, 4);
SHOAL_SIZEOF_ALL_RANKS(int8, 1);
SHOAL_SIZEOF_ALL_RANKS(int16, 2);
SHOAL_SIZEOF_ALL_RANKS(int32, 4);
SHOAL_SIZEOF_ALL_RANKS(int64, 8);
SHOAL_SIZEOF_ALL_RANKS(real32, 4);
SHOAL_SIZEOF_ALL_RANKS(real64, 8);
SHOAL_SIZEOF_ALL_RANKS(real128, 16);
SHOAL_SIZEOF_ALL_RANKS(complex32, 8);
SHOAL_SIZEOF_ALL_RANKS(complex64, 16);
SHOAL_SIZEOF_ALL_RANKS(complex128, 32);

SHOAL_EXPORT void mpi_f_sync_reg_f08_() {}
SHOAL_ALIAS(pmpi_f_sync_reg_f08_, mpi_f_sync_reg_f08_);
SHOAL_ALIAS(pmpi_f_sync_reg, mpi_f_sync_reg_f08_);
SHOAL_ALIAS(pmpi_f_sync_reg_, mpi_f_sync_reg_f08_);
SHOAL_ALIAS(pmpi_f_sync_reg__, mpi_f_sync_reg_f08_);
SHOAL_ALIAS(MPI_F_SYNC_REG, mpi_f_sync_reg_f08_);
SHOAL_ALIAS(PMPI_F_SYNC_REG, mpi_f_sync_reg_f08_);
}
}  // namespace shoal::fortran
