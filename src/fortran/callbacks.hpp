// Attributes, and the procedures that Fortran gives as callbacks.
#pragma once

#include "fortran/arguments.hpp"

namespace shoal::fortran {

// C sees an attribute that Fortran has set as the address of its value.
void* stored_attribute(MPI_Aint value);
// The other way, also for one that C has set or that is predefined.
MPI_Aint attribute_value(void* attribute, int keyval);
// MPICH's predefined keys are one higher in Fortran.
int to_keyval(int keyval);

template <class Integer>
class AttributeOutput {
 public:
  AttributeOutput(Integer* place, int keyval) : place_(place), keyval_(to_keyval(keyval)) {}
  AttributeOutput(const AttributeOutput&) = delete;
  ~AttributeOutput() {
    if (attribute_ != this) *place_ = static_cast<Integer>(attribute_value(attribute_, keyval_));
  }
  operator void*() { return &attribute_; }

 private:
  Integer* place_;
  int keyval_;
  void* attribute_ = this;
};

// These take Fortran procedures, under the C types of their counterparts.
int create_old_keyval(MPI_Copy_function* copy, MPI_Delete_function* erase, int* keyval, int state);
int create_comm_keyval(MPI_Comm_copy_attr_function* copy, MPI_Comm_delete_attr_function* erase,
                       int* keyval, MPI_Aint state);
int create_type_keyval(MPI_Type_copy_attr_function* copy, MPI_Type_delete_attr_function* erase,
                       int* keyval, MPI_Aint state);
int create_win_keyval(MPI_Win_copy_attr_function* copy, MPI_Win_delete_attr_function* erase,
                      int* keyval, MPI_Aint state);
// C passes these two all their arguments by address. So they need nothing where a handle's integer
// is the first bytes of the handle, as it is in every ABI but Open MPI's.
int create_operator(MPI_User_function* function, int commute, MPI_Op* op);
int create_operator(MPI_User_function_c* function, int commute, MPI_Op* op);
template <auto create, class Handle>
int create_error_handler(void (*function)(Handle*, int*, ...), MPI_Errhandler* handler) {
  const int code = create(function, handler);
#ifdef SHOAL_OPEN_MPI_ABI
  if (code != MPI_SUCCESS) return code;
  MPII_Errhandler_set_caller(*handler, [](void* object, int* error_code, void (*own)()) {
    int handle = to_int(*static_cast<Handle*>(object));
    reinterpret_cast<void (*)(int*, int*)>(own)(&handle, error_code);
  });
#endif
  return code;
}
int start_generalized(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                      MPI_Grequest_cancel_function* cancel, const MPI_Aint& state,
                      MPI_Request* request);
template <class Length>
using Conversion = int(void*, MPI_Datatype, Length, void*, MPI_Offset, void*);
template <class Length>
int register_representation(const char* name, Conversion<Length>* read, Conversion<Length>* write,
                            MPI_Datarep_extent_function* extent, MPI_Aint state);

}  // namespace shoal::fortran
