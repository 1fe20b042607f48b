// The procedures that only Fortran has: the predefined callbacks, MPI_SIZEOF and a few more.
#include <cstring>

#include "fortran/arguments.hpp"
#include "fortran/sections.hpp"

#define SHOAL_OLD_NAMES(NAME, ORIGINAL) \
  SHOAL_ALIAS(NAME##_, ORIGINAL);       \
  SHOAL_ALIAS(NAME##__, ORIGINAL);      \
  SHOAL_ALIAS(NAME, ORIGINAL)
#define SHOAL_CALLBACK(NAME, ORIGINAL) \
  SHOAL_OLD_NAMES(NAME, ORIGINAL);     \
  SHOAL_ALIAS(__mpi_f08_callbacks_MOD_##NAME, ORIGINAL)
// MPICH's module mpi has a procedure for a scalar of each type, and one for an array.
#define SHOAL_SIZEOF(TYPE, BYTES)                                         \
  SHOAL_ALIAS(__mpi_sizeofs_MOD_mpi_sizeof_##TYPE, shoal_sizeof_##BYTES); \
  SHOAL_ALIAS(__mpi_sizeofs_MOD_mpi_sizeof_##TYPE##v, shoal_sizeof_##BYTES)

namespace shoal::fortran {

inline void tell_size(int* size, int* ierror, int bytes) {
  *size = bytes;
  tell(ierror, MPI_SUCCESS);
}

extern "C" {

SHOAL_EXPORT void shoal_null_copy(void*, void*, void*, void*, void*, int* flag, int* ierror) {
  *flag = 0;
  *ierror = MPI_SUCCESS;
}
SHOAL_EXPORT void shoal_dup(void*, void*, void*, const MPI_Aint* in, MPI_Aint* out, int* flag,
                            int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}
SHOAL_EXPORT void shoal_old_dup(void*, void*, void*, const int* in, int* out, int* flag,
                                int* ierror) {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}
SHOAL_EXPORT void shoal_null_delete(void*, void*, void*, void*, int* ierror) {
  *ierror = MPI_SUCCESS;
}
SHOAL_EXPORT void shoal_do_nothing() {}

SHOAL_OLD_NAMES(mpi_null_copy_fn, shoal_null_copy);
SHOAL_OLD_NAMES(mpi_dup_fn, shoal_old_dup);
SHOAL_OLD_NAMES(mpi_null_delete_fn, shoal_null_delete);
SHOAL_CALLBACK(mpi_comm_null_copy_fn, shoal_null_copy);
SHOAL_CALLBACK(mpi_type_null_copy_fn, shoal_null_copy);
SHOAL_CALLBACK(mpi_win_null_copy_fn, shoal_null_copy);
SHOAL_CALLBACK(mpi_comm_dup_fn, shoal_dup);
SHOAL_CALLBACK(mpi_type_dup_fn, shoal_dup);
SHOAL_CALLBACK(mpi_win_dup_fn, shoal_dup);
SHOAL_CALLBACK(mpi_comm_null_delete_fn, shoal_null_delete);
SHOAL_CALLBACK(mpi_type_null_delete_fn, shoal_null_delete);
SHOAL_CALLBACK(mpi_win_null_delete_fn, shoal_null_delete);
SHOAL_CALLBACK(mpi_conversion_fn_null, shoal_do_nothing);
SHOAL_CALLBACK(mpi_conversion_fn_null_c, shoal_do_nothing);

// The compiler cannot see into it, which is all that it is for.
SHOAL_OLD_NAMES(mpi_f_sync_reg, shoal_do_nothing);
SHOAL_ALIAS(mpi_f_sync_reg_f08ts_, shoal_do_nothing);

SHOAL_EXPORT void mpi_status_f2f08_f08_(const int* from, int* to, int* ierror) {
  std::memcpy(to, from, sizeof(MPI_Status));
  tell(ierror, MPI_SUCCESS);
}
SHOAL_ALIAS(mpi_status_f082f_f08_, mpi_status_f2f08_f08_);
SHOAL_ALIAS(__mpi_f08_types_MOD_mpi_status_f2f08, mpi_status_f2f08_f08_);
SHOAL_ALIAS(__mpi_f08_types_MOD_mpi_status_f082f, mpi_status_f2f08_f08_);
SHOAL_OLD_NAMES(mpi_status_f2f08, mpi_status_f2f08_f08_);
SHOAL_OLD_NAMES(mpi_status_f082f, mpi_status_f2f08_f08_);

SHOAL_EXPORT void mpi_sizeof_f08ts_(const Descriptor* x, int* size, int* ierror) {
  tell_size(size, ierror, static_cast<int>(x->element_bytes));
}
SHOAL_EXPORT void shoal_sizeof_1(void*, int* size, int* ierror) { tell_size(size, ierror, 1); }
SHOAL_EXPORT void shoal_sizeof_2(void*, int* size, int* ierror) { tell_size(size, ierror, 2); }
SHOAL_EXPORT void shoal_sizeof_4(void*, int* size, int* ierror) { tell_size(size, ierror, 4); }
SHOAL_EXPORT void shoal_sizeof_8(void*, int* size, int* ierror) { tell_size(size, ierror, 8); }
SHOAL_EXPORT void shoal_sizeof_16(void*, int* size, int* ierror) { tell_size(size, ierror, 16); }
SHOAL_SIZEOF(ch, 1);
SHOAL_SIZEOF(ch1, 1);
SHOAL_SIZEOF(i1, 1);
SHOAL_SIZEOF(i2, 2);
SHOAL_SIZEOF(i, 4);
SHOAL_SIZEOF(i4, 4);
SHOAL_SIZEOF(l, 4);
SHOAL_SIZEOF(l4, 4);
SHOAL_SIZEOF(r, 4);
SHOAL_SIZEOF(r4, 4);
SHOAL_SIZEOF(i8, 8);
SHOAL_SIZEOF(d, 8);
SHOAL_SIZEOF(r8, 8);
SHOAL_SIZEOF(cx, 8);
SHOAL_SIZEOF(cx8, 8);
SHOAL_SIZEOF(cx16, 16);
}

}  // namespace shoal::fortran
