! The module mpi_f08: keywords, large counts, and sections of arrays.
#define CHECK(condition) if (.not. (condition)) error stop __LINE__

program f08
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  integer :: rank, ranks, next, previous, round
  character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version

  call MPI_Init()
  call MPI_Get_library_version(version, round)
  CHECK(version(1:5) == 'Shoal')
  call MPI_Comm_rank(rank=rank, comm=MPI_COMM_WORLD)
  call MPI_Comm_size(MPI_COMM_WORLD, size=ranks)
  next = mod(rank + 1, ranks)
  previous = mod(rank + ranks - 1, ranks)
  do round = 1, 200
    call sections()
  end do
  call others()
  if (rank == 0) print '(a)', 'right'
  call MPI_Finalize()
contains
  subroutine sections()
    integer, asynchronous :: from(6, 5), to(8, 7)
    integer :: expected(8, 7), own(15), i
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2)
    from = reshape([(100 * rank + i, i = 1, 30)], shape(from))
    to = 0
    ! Eleven of fifteen elements, from a section that runs backwards into one of another shape.
    call MPI_Irecv(to(2:8:2, 2:5), 11, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, requests(1))
    call MPI_Isend(from(5:1:-2, :), 11_MPI_COUNT_KIND, MPI_INTEGER, next, 0, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, array_of_requests=requests, array_of_statuses=statuses)
    CHECK(all(requests == MPI_REQUEST_NULL) .and. statuses(1)%MPI_SOURCE == previous)
    own = reshape(from(5:1:-2, :), [15]) + 100 * (previous - rank)
    expected = 0
    expected(2:8:2, 2:5) = reshape(own(:11), [4, 4], pad=[0])
    CHECK(all(to == expected))

    to = rank
    call MPI_Allreduce(MPI_IN_PLACE, to(3, :), 7, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD)
    CHECK(all(to(3, :) == ranks - 1) .and. all(to(4, :) == rank))
  end subroutine

  subroutine others()
    type(MPI_Comm) :: ring
    type(MPI_Win) :: win
    type(MPI_Status) :: status
    type(c_ptr) :: base
    real, pointer :: cells(:)
    integer :: dims(1), coords(1), old_status(MPI_STATUS_SIZE), ierror
    logical :: periods(1)
    call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., ring)
    call MPI_Cart_get(ring, 1, dims, periods, coords)
    CHECK(periods(1) .and. coords(1) == rank .and. ring /= MPI_COMM_WORLD)
    call MPI_Win_allocate(8_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, ring, base, win)
    call c_f_pointer(base, cells, [2])
    call MPI_Win_fence(0, win)
    call MPI_Put(2.5, 1, MPI_REAL, next, 1_MPI_ADDRESS_KIND, 1, MPI_REAL, win)
    call MPI_Win_fence(0, win)
    CHECK(cells(2) == 2.5)
    call MPI_Win_free(win)

    status%MPI_TAG = 9
    call MPI_Status_f082f(status, old_status)
    CHECK(old_status(MPI_TAG) == 9)
    call MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN)
    call MPI_Recv(dims, 1, MPI_INTEGER, ranks, 0, ring, MPI_STATUS_IGNORE, ierror)
    CHECK(ierror == MPI_ERR_RANK)
    call MPI_Comm_free(ring)
    CHECK(ring == MPI_COMM_NULL)
  end subroutine
end program
