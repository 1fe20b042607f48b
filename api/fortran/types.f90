! The types of mpi_f08. These modules and their procedures have the names that they have in MPICH,
! since a prebuilt program refers to them.
module mpi_f08_types
  implicit none

  integer, parameter :: MPI_INTEGER_KIND = 4, MPI_ADDRESS_KIND = 8
  integer, parameter :: MPI_OFFSET_KIND = 8, MPI_COUNT_KIND = 8

  type, bind(c) :: MPI_Status
@STATUS_FIELDS@
  end type
@FOR_EACH @HANDLES@

  type, bind(c) :: MPI_@TYPE@
    integer :: MPI_VAL
  end type
  interface operator(==)
    module procedure MPI_@NAME@_eq
  end interface
  interface operator(/=)
    module procedure MPI_@NAME@_neq
  end interface
@END

contains
@FOR_EACH @HANDLES@

  elemental logical function MPI_@NAME@_eq(left, right)
    type(MPI_@TYPE@), intent(in) :: left, right
    MPI_@NAME@_eq = left%MPI_VAL == right%MPI_VAL
  end function
  elemental logical function MPI_@NAME@_neq(left, right)
    type(MPI_@TYPE@), intent(in) :: left, right
    MPI_@NAME@_neq = left%MPI_VAL /= right%MPI_VAL
  end function
@END
end module

! The constants that are known by their addresses. The library defines them.
module mpi_f08_link_constants
  use mpi_f08_types
  implicit none

  integer, target, bind(c, name="MPIR_F08_MPI_BOTTOM") :: MPI_BOTTOM
  integer, target, bind(c, name="MPIR_F08_MPI_IN_PLACE") :: MPI_IN_PLACE
  type(MPI_Status), target, bind(c, name="MPIR_F08_MPI_STATUS_IGNORE_OBJ") :: MPI_STATUS_IGNORE
  type(MPI_Status), target, bind(c, name="MPIR_F08_MPI_STATUSES_IGNORE_OBJ") :: &
      MPI_STATUSES_IGNORE(1)
@FOR_EACH buffer_automatic:integer errcodes_ignore:integer,dimension(1) unweighted:integer,dimension(1) weights_empty:integer,dimension(1) argv_null:character,dimension(1) argvs_null:character,dimension(1,1)
  @TYPE@, target, bind(c, name="__mpi_f08_link_constants_MOD_mpi_@NAME@") :: MPI_@NAME@
@END
end module
