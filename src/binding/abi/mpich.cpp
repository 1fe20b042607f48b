// The symbols of MPICH's ABI that are not MPI functions. The loader may copy these pointers into
// the program, so only their values mean anything.
#include "binding/programs_callbacks.hpp"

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

// Each of these three follows the call that made the object, and does nothing if that failed.

void MPII_Op_set_cxx(MPI_Op op, void (*caller)()) {
  using namespace shoal::binding;
  const shoal::engine::Entered entered(library.gate);
  auto* const made = dynamic_cast<ProgramsOperator*>(find_object<Op>(op));
  if (!made) return;
  made->call = [caller, given = made->given](void* in, void* inout, shoal::Count length,
                                             MPI_Datatype type) {
    reinterpret_cast<void (*)(void*, void*, int, MPI_Datatype, AnyFunction)>(caller)(
        in, inout, static_cast<int>(length), type, given);
  };
}

void MPII_Errhandler_set_cxx(MPI_Errhandler errhandler, void (*caller)()) {
  using namespace shoal::binding;
  const shoal::engine::Entered entered(library.gate);
  auto* const made = dynamic_cast<ProgramsHandler*>(find_object<Errhandler>(errhandler));
  if (!made) return;
  const int kind = made->suits(Errhandler::Target::communicator) ? 0
                   : made->suits(Errhandler::Target::file)       ? 1
                                                                 : 2;
  made->call = [caller, kind, given = made->given](void* handle, int* code) {
    reinterpret_cast<void (*)(int, void*, int*, AnyFunction)>(caller)(kind, handle, code, given);
  };
}

void MPII_Keyval_set_proxy(int keyval, void (*copy_caller)(), void (*delete_caller)()) {
  const shoal::engine::Entered entered(shoal::binding::library.gate);
  shoal::binding::set_proxies(keyval, {copy_caller, delete_caller});
}

// MPI_COMM_DUP_FN and its kin.
int MPIR_Dup_fn(MPI_Comm, int, void*, void* attribute_val_in, void* attribute_val_out, int* flag) {
  *static_cast<void**>(attribute_val_out) = attribute_val_in;
  *flag = 1;
  return MPI_SUCCESS;
}
