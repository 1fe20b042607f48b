! What a program that was built with Open MPI's modules takes from them when it is loaded. Open MPI
! 4.1 has these in mpi_f08_types, and 5.0 in mpi_types.
module @MODULE@
  implicit none

  type, bind(c) :: MPI_Status
@STATUS_FIELDS@
  end type
@FOR_EACH @HANDLES@

  type, bind(c) :: MPI_@TYPE@
    integer :: MPI_VAL
  end type
@END

@CONSTANTS@
contains
@FOR_EACH @HANDLES@

  logical function ompi_@NAME@_op_eq(left, right)
    type(MPI_@TYPE@), intent(in) :: left, right
    ompi_@NAME@_op_eq = left%MPI_VAL == right%MPI_VAL
  end function
  logical function ompi_@NAME@_op_ne(left, right)
    type(MPI_@TYPE@), intent(in) :: left, right
    ompi_@NAME@_op_ne = left%MPI_VAL /= right%MPI_VAL
  end function
@END
end module
