// The symbols of MPICH's ABI that are not MPI functions. The loader may copy these pointers into
// the program, so only their values mean anything.
#include "binding/abi.hpp"

namespace {

int unweighted;
int weights_empty;
MPI_Fint ignored_status[2][MPI_F_STATUS_SIZE];
MPI_F08_status ignored_f08_status[2];
char all_handles;

}  // namespace

int* const MPI_UNWEIGHTED = &unweighted;
int* const MPI_WEIGHTS_EMPTY = &weights_empty;
MPI_Fint* MPI_F_STATUS_IGNORE = ignored_status[0];
MPI_Fint* MPI_F_STATUSES_IGNORE = ignored_status[1];
MPI_F08_status* MPI_F08_STATUS_IGNORE = &ignored_f08_status[0];
MPI_F08_status* MPI_F08_STATUSES_IGNORE = &ignored_f08_status[1];
MPIR_T_pvar_handle_s* const MPI_T_PVAR_ALL_HANDLES =
    reinterpret_cast<MPI_T_pvar_handle>(&all_handles);

// MPI_COMM_DUP_FN and its kin.
int MPIR_Dup_fn(MPI_Comm, int, void*, void* attribute_val_in, void* attribute_val_out, int* flag) {
  *static_cast<void**>(attribute_val_out) = attribute_val_in;
  *flag = 1;
  return MPI_SUCCESS;
}
