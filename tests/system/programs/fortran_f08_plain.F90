! The module mpi_f08 as Open MPI has it, with buffers that go by address.
#define CHECK(condition) if (.not. (condition)) error stop __LINE__

module plain_callbacks
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  type(MPI_Win) :: blamed
contains
  subroutine keep_larger(in, inout, length, datatype)
    type(c_ptr), value :: in, inout
    integer :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:), right(:)
    call c_f_pointer(in, left, [length])
    call c_f_pointer(inout, right, [length])
    if (datatype == MPI_INTEGER) right = max(left, right)
  end subroutine

  subroutine hear(win, code)
    type(MPI_Win) :: win
    integer :: code
    if (code == MPI_ERR_OTHER) blamed = win
  end subroutine
end module

program plain
  use plain_callbacks
  use mpi_f08_ext
  implicit none
  character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version
  character(len=MPI_MAX_PORT_NAME) :: port
  integer, target, asynchronous :: values(2), space(100)
  integer :: rank, ranks, number, ierror
  integer(MPI_ADDRESS_KIND) :: attribute
  logical :: found
  class(*), allocatable :: anything
  complex(8) :: grid(2, 2, 2)
  type(c_ptr) :: base
  type(MPI_Comm) :: copy
  type(MPI_Errhandler) :: handler
  type(MPI_Op) :: op
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: statuses(2)
  type(MPI_Win) :: win

  call MPI_Init()
  call MPI_Get_library_version(version, number)
  CHECK(version(1:5) == 'Shoal')
  call MPI_Comm_rank(rank=rank, comm=MPI_COMM_WORLD)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)

  call MPI_Buffer_attach(space, 400)
  call MPI_Irecv(values, 2, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests(1))
  call MPI_Ibsend(7, 1, MPI_INTEGER, mod(rank + 1, ranks), 5, MPI_COMM_WORLD, requests(2))
  call MPI_Waitall(2, requests, statuses)
  call MPI_Get_count(statuses(1), MPI_INTEGER, number)
  CHECK(values(1) == 7 .and. number == 1 .and. statuses(1)%MPI_TAG == 5)
  CHECK(requests(1) == MPI_REQUEST_NULL)
  call MPI_Buffer_detach(base, number)
  CHECK(c_associated(base, c_loc(space)) .and. number == 400)

  call MPI_Op_create(keep_larger, .true., op)
  values = [rank, -rank]
  call MPIX_Allreduce_init(MPI_IN_PLACE, values, 2, MPI_INTEGER, op, MPI_COMM_WORLD, MPI_INFO_NULL, requests(1))
  call MPI_Start(requests(1))
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  CHECK(all(values == [ranks - 1, 0]) .and. MPI_STATUS_IGNORE%MPI_TAG == 0)
  call MPI_Request_free(requests(1))

  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, number, 0_MPI_ADDRESS_KIND)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, number, MPI_Aint_add(40_8, 2_8))
  call MPI_Comm_dup(MPI_COMM_WORLD, copy)
  call MPI_Comm_get_attr(copy, number, attribute, found)
  CHECK(found .and. attribute == 42 .and. copy /= MPI_COMM_WORLD)
  allocate(anything, source=copy)
  CHECK(same_type_as(anything, anything) .and. storage_size(anything) == 32)

  call MPI_Win_allocate(8_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, copy, base, win)
  call MPI_Win_get_attr(win, MPI_WIN_MODEL, attribute, found)
  CHECK(found .and. attribute == MPI_WIN_UNIFIED)
  call MPI_Win_create_errhandler(hear, handler)
  call MPI_Win_set_errhandler(win, handler)
  call MPI_Win_call_errhandler(win, MPI_ERR_OTHER)
  CHECK(blamed == win)
  call MPI_Win_free(win)

  call MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN)
  call MPI_Send(values, 1, MPI_Datatype(12345), 0, 0, copy, ierror)
  CHECK(ierror == MPI_ERR_TYPE)
  call MPI_Comm_free(copy)
  CHECK(copy == MPI_COMM_NULL)

  call MPI_Open_port(MPI_INFO_NULL, port)
  call MPI_Close_port(port)
  call MPI_Sizeof(grid, number)
  CHECK(number == 16 .and. MPI_Wtime() > 0)
  if (rank == 0) print '(a)', 'right'
  call MPI_Finalize()
end program
