/* Where programs written for Open MPI look for the MPIX_ calls of User-Level Failure Mitigation.
 * Those written for MPICH look in mpi.h, so that is where they are. */
#ifndef SHOAL_MPI_EXT_H
#define SHOAL_MPI_EXT_H

#include "mpi.h"

#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define MPI_ERR_PROC_FAILED MPIX_ERR_PROC_FAILED
#define MPI_ERR_PROC_FAILED_PENDING MPIX_ERR_PROC_FAILED_PENDING
#define MPI_ERR_REVOKED MPIX_ERR_REVOKED

#endif
