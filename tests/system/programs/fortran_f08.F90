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
    call sections_in_collectives()
    call datatypes_across_sections()
  end do
  call sections_in_files()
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

  subroutine sections_in_collectives()
    integer, asynchronous :: table(3, 6), counts(ranks), places(ranks)
    type(MPI_Request) :: requests(2)
    integer :: i, step
    logical :: ended
    table = -1
    table(1, :) = [(rank + i, i = 1, 6)]
    call MPI_Iallreduce(table(1, :), table(3, 6:1:-1), 6, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, requests(1))
    ! The operation leaves every other element of this section to the program.
    counts = 1
    places = [(2 * i, i = 0, ranks - 1)]
    call MPI_Iallgatherv(rank, 1, MPI_INTEGER, table(2, :), counts, places, MPI_INTEGER, MPI_COMM_WORLD, requests(2))
    table(2, 2::2) = 77
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    CHECK(all(table(3, 6:1:-1) == [(ranks - 1 + i, i = 1, 6)]))
    CHECK(all(table(2, :) == [0, 77, 1, 77, 2, 77]))

    call MPI_Allreduce_init(MPI_IN_PLACE, table(2, :), 6, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests(1))
    do step = 1, 3
      table(2, :) = step
      call MPI_Start(requests(1))
      ended = .false.
      do while (step == 2 .and. .not. ended)
        call MPI_Request_get_status(requests(1), ended, MPI_STATUS_IGNORE)
      end do
      CHECK(.not. ended .or. all(table(2, :) == step * ranks))
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
      CHECK(all(table(2, :) == step * ranks))
    end do
    table(2, :) = 5
    call MPI_Request_free(requests(1))
    CHECK(all(table(2, :) == 5))
  end subroutine

  ! A datatype's displacements count in the section as if it had no gaps.
  subroutine datatypes_across_sections()
    integer, asynchronous :: from(2, 6), to(3, 6)
    type(MPI_Datatype) :: spaced, column, transposed
    type(MPI_Request) :: requests(2)
    integer :: i
    call MPI_Type_vector(2, 1, 3, MPI_INTEGER, spaced)
    call MPI_Type_create_resized(spaced, 0_MPI_ADDRESS_KIND, 4_MPI_ADDRESS_KIND, column)
    call MPI_Type_create_hvector(3, 1, 4_MPI_ADDRESS_KIND, spaced, transposed)
    call MPI_Type_commit(column)
    call MPI_Type_commit(transposed)
    from(1, :) = [(10 * rank + i, i = 1, 6)]
    from(2, :) = -1
    to = 0
    call MPI_Irecv(to(1, :), 6, MPI_INTEGER, previous, 0, MPI_COMM_WORLD, requests(1))
    call MPI_Irecv(to(2, :), 1, transposed, previous, 0, MPI_COMM_WORLD, requests(2))
    do i = 1, 2
      block
        type(MPI_Request) :: sending
        call MPI_Issend(from(1, :), 3, column, next, 0, MPI_COMM_WORLD, sending)
        call MPI_Request_free(sending)
      end block
    end do
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    CHECK(all(to(1, :) == 10 * previous + [1, 4, 2, 5, 3, 6]))
    CHECK(all(to(2, :) == 10 * previous + [1, 2, 3, 4, 5, 6]) .and. all(to(3, :) == 0))
    call MPI_Barrier(MPI_COMM_WORLD)
    call MPI_Type_free(spaced)
    call MPI_Type_free(column)
    call MPI_Type_free(transposed)
  end subroutine

  ! Pairs span the section's elements, and must still be converted as integers.
  subroutine sections_in_files()
    integer, asynchronous :: table(3, 4)
    type(MPI_File) :: file
    type(MPI_Request) :: request
    integer(MPI_OFFSET_KIND) :: offset
    offset = 4 * rank
    table = 0
    table(1, :) = rank + [1, 2, 3, 4]
    call MPI_File_open(MPI_COMM_WORLD, 'pairs', MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
    call MPI_File_set_view(file, 0_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, 'external32', MPI_INFO_NULL)
    call MPI_File_write_at(file, offset, table(1, :), 4, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_iread_at(file, offset, table(2, :), 2, MPI_2INTEGER, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_File_read_at_all_begin(file, offset, table(3, :), 2, MPI_2INTEGER)
    call MPI_File_read_at_all_end(file, table(3, :), MPI_STATUS_IGNORE)
    CHECK(all(table(2, :) == table(1, :)) .and. all(table(3, :) == table(1, :)))
    call MPI_File_close(file)
  end subroutine

  subroutine others()
    type(MPI_Comm) :: ring
    type(MPI_Win) :: win
    type(MPI_Status) :: status
    type(c_ptr) :: base
    real, pointer :: cells(:)
    real, asynchronous :: spread_out(3) = 0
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
    call MPI_Win_fence(0, win)
    call MPI_Get(spread_out(1:3:2), 1, MPI_2REAL, next, 0_MPI_ADDRESS_KIND, 1, MPI_2REAL, win)
    call MPI_Win_fence(0, win)
    CHECK(all(spread_out(2:) == [0.0, 2.5]))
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
