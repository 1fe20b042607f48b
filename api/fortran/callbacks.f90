! The interfaces of the procedures that a program gives to MPI, and the predefined ones.
module mpi_f08_callbacks
  use, intrinsic :: iso_c_binding, only: c_ptr
  use mpi_f08_types
  implicit none
  private :: c_ptr

  abstract interface
    subroutine MPI_User_function(invec, inoutvec, len, datatype)
      import
      type(c_ptr), value :: invec, inoutvec
      integer :: len
      type(MPI_Datatype) :: datatype
    end subroutine
    subroutine MPI_User_function_c(invec, inoutvec, len, datatype)
      import
      type(c_ptr), value :: invec, inoutvec
      integer(MPI_COUNT_KIND) :: len
      type(MPI_Datatype) :: datatype
    end subroutine
@FOR_EACH Comm:Comm Type:Datatype Win:Win
    subroutine MPI_@NAME@_copy_attr_function(old, keyval, extra_state, attribute_val_in, &
        attribute_val_out, flag, ierror)
      import
      type(MPI_@TYPE@) :: old
      integer :: keyval, ierror
      integer(MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out
      logical :: flag
    end subroutine
    subroutine MPI_@NAME@_delete_attr_function(owner, keyval, attribute_val, extra_state, ierror)
      import
      type(MPI_@TYPE@) :: owner
      integer :: keyval, ierror
      integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
    end subroutine
@END
@FOR_EACH Comm:Comm File:File Session:Session Win:Win
    subroutine MPI_@NAME@_errhandler_function(object, error_code)
      import
      type(MPI_@TYPE@) :: object
      integer :: error_code
    end subroutine
@END
    subroutine MPI_Grequest_query_function(extra_state, status, ierror)
      import
      integer(MPI_ADDRESS_KIND) :: extra_state
      type(MPI_Status) :: status
      integer :: ierror
    end subroutine
    subroutine MPI_Grequest_free_function(extra_state, ierror)
      import
      integer(MPI_ADDRESS_KIND) :: extra_state
      integer :: ierror
    end subroutine
    subroutine MPI_Grequest_cancel_function(extra_state, complete, ierror)
      import
      integer(MPI_ADDRESS_KIND) :: extra_state
      logical :: complete
      integer :: ierror
    end subroutine
    subroutine MPI_Datarep_extent_function(datatype, extent, extra_state, ierror)
      import
      type(MPI_Datatype) :: datatype
      integer(MPI_ADDRESS_KIND) :: extent, extra_state
      integer :: ierror
    end subroutine
@FOR_EACH function:MPI_INTEGER_KIND function_c:MPI_COUNT_KIND
    subroutine MPI_Datarep_conversion_@NAME@(userbuf, datatype, count, filebuf, position, &
        extra_state, ierror)
      import
      type(c_ptr), value :: userbuf, filebuf
      type(MPI_Datatype) :: datatype
      integer(@TYPE@) :: count
      integer(MPI_OFFSET_KIND) :: position
      integer(MPI_ADDRESS_KIND) :: extra_state
      integer :: ierror
    end subroutine
@END
  end interface

@FOR_EACH Comm:COMM Type:TYPE Win:WIN
  procedure(MPI_@NAME@_copy_attr_function) :: MPI_@TYPE@_NULL_COPY_FN, MPI_@TYPE@_DUP_FN
  procedure(MPI_@NAME@_delete_attr_function) :: MPI_@TYPE@_NULL_DELETE_FN
@END
  procedure(MPI_Datarep_conversion_function) :: MPI_CONVERSION_FN_NULL
  procedure(MPI_Datarep_conversion_function_c) :: MPI_CONVERSION_FN_NULL_C
end module
