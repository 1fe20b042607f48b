// The variables of Open MPI's ABI that are not handles. The loader may copy them into the program.
#include "binding/abi.hpp"

// gfortran aligns a common block for vectors.
alignas(32) char mpi_fortran_argv_null_;
alignas(32) char mpi_fortran_argvs_null_;
alignas(32) MPI_Fint mpi_fortran_bottom_;
alignas(32) MPI_Fint mpi_fortran_buffer_automatic_;
alignas(32) MPI_Fint mpi_fortran_errcodes_ignore_;
alignas(32) MPI_Fint mpi_fortran_in_place_;
alignas(32) MPI_Fint mpi_fortran_unweighted_;
alignas(32) MPI_Fint mpi_fortran_weights_empty_;
alignas(32) MPI_F08_status mpi_fortran_status_ignore_;
alignas(32) MPI_F08_status mpi_fortran_statuses_ignore_;

MPI_Fint* MPI_F_STATUS_IGNORE = &mpi_fortran_status_ignore_.MPI_SOURCE;
MPI_Fint* MPI_F_STATUSES_IGNORE = &mpi_fortran_statuses_ignore_.MPI_SOURCE;
MPI_F08_status* MPI_F08_STATUS_IGNORE = &mpi_fortran_status_ignore_;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = &mpi_fortran_statuses_ignore_;
