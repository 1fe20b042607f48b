! Each sort of argument, through mpif.h if WITH_HEADER is defined, and else through the module mpi.
#define CHECK(condition) if (.not. (condition)) error stop __LINE__

module checks
#ifndef WITH_HEADER
  use mpi
#endif
  implicit none
#ifdef WITH_HEADER
  include 'mpif.h'
#endif
  integer :: rank, ranks, e, heard = 0
contains
  subroutine keep_larger(in, inout, length, datatype)
    integer :: length, datatype, in(length), inout(length)
    if (datatype == MPI_INTEGER) inout = max(in, inout)
  end subroutine

  subroutine copy_raised(comm, keyval, state, in, out, flag, ierror)
    integer :: comm, keyval, ierror
    integer(MPI_ADDRESS_KIND) :: state, in, out
    logical :: flag
    out = in + state
    flag = comm == MPI_COMM_WORLD .and. keyval /= MPI_KEYVAL_INVALID
    ierror = MPI_SUCCESS
  end subroutine

  subroutine hear(comm, code)
    integer :: comm, code
    if (comm == MPI_COMM_WORLD) heard = code
  end subroutine

  subroutine messages()
    integer :: requests(20), statuses(MPI_STATUS_SIZE, 20), status(MPI_STATUS_SIZE)
    integer :: values(20), indices(20), i, n, op
    do i = 1, 20
      call MPI_Irecv(values(i), 1, MPI_INTEGER, mod(rank + 1, ranks), i, MPI_COMM_WORLD, requests(i), e)
    end do
    call MPI_Send(70, 1, MPI_INTEGER, mod(rank + ranks - 1, ranks), 7, MPI_COMM_WORLD, e)
    call MPI_Waitany(20, requests, i, status, e)
    CHECK(i == 7 .and. status(MPI_TAG) == 7 .and. requests(7) == MPI_REQUEST_NULL)
    call MPI_Barrier(MPI_COMM_WORLD, e)
    call MPI_Send(200, 1, MPI_INTEGER, mod(rank + ranks - 1, ranks), 20, MPI_COMM_WORLD, e)
    call MPI_Waitsome(20, requests, n, indices, statuses, e)
    CHECK(n == 1 .and. indices(1) == 20 .and. statuses(MPI_SOURCE, 1) == mod(rank + 1, ranks))
    do i = 1, 19
      if (i /= 7) call MPI_Cancel(requests(i), e)
    end do
    call MPI_Waitall(20, requests, MPI_STATUSES_IGNORE, e)
    CHECK(all(requests == MPI_REQUEST_NULL) .and. all(MPI_STATUSES_IGNORE == 0))

    call MPI_Op_create(keep_larger, .true., op, e)
    values(1:2) = [rank, -rank]
    call MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INTEGER, op, MPI_COMM_WORLD, e)
    CHECK(all(values(1:2) == [ranks - 1, 0]) .and. values(20) == 200)
    call MPI_Op_free(op, e)
  end subroutine

  subroutine addresses()
    double precision, volatile :: x
    integer(MPI_ADDRESS_KIND) :: places(1)
    integer :: datatype, bytes
    x = rank + 0.5d0
    call MPI_Get_address(x, places(1), e)
    call MPI_Type_create_struct(1, [1], places, [MPI_DOUBLE_PRECISION], datatype, e)
    call MPI_Type_commit(datatype, e)
    call MPI_Bcast(MPI_BOTTOM, 1, datatype, 1, MPI_COMM_WORLD, e)
    CHECK(x == 1.5d0)
    call MPI_Type_free(datatype, e)
#ifndef WITH_HEADER
    call MPI_Sizeof(x, bytes, e)
    CHECK(bytes == 8)
#endif
  end subroutine

  subroutine strings()
    character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version
    character(len=8) :: value
    integer :: info, length
    logical :: found
    call MPI_Get_library_version(version, length, e)
    CHECK(version(1:5) == 'Shoal' .and. len_trim(version) == length)
    call MPI_Info_create(info, e)
    call MPI_Info_set(info, ' key ', ' a b   ', e)
    value = 'xxxxxxxx'
    length = 8
#ifdef OPEN_MPI
    call MPI_Info_get(info, 'key', length, value, found, e)
    CHECK(found .and. value == 'a b')
#else
    call MPI_Info_get_string(info, 'other', length, value, found, e)
    CHECK(.not. found .and. value == 'xxxxxxxx' .and. length == 8)
    call MPI_Info_get_string(info, 'key', length, value, found, e)
    CHECK(found .and. value == 'a b' .and. length == 3)
#endif
    call MPI_Info_free(info, e)
  end subroutine

  subroutine callbacks()
    integer(MPI_ADDRESS_KIND) :: value, large = 2_MPI_ADDRESS_KIND**40
    integer :: keyval, copy, handler
    logical :: found
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, e)
    CHECK(found .and. value == huge(0))
    call MPI_Comm_create_keyval(copy_raised, MPI_COMM_NULL_DELETE_FN, keyval, 5_MPI_ADDRESS_KIND, e)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, large, e)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, e)
    call MPI_Comm_get_attr(copy, keyval, value, found, e)
    CHECK(found .and. value == large + 5)
    call MPI_Comm_free(copy, e)
    call MPI_Comm_create_errhandler(hear, handler, e)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, e)
    call MPI_Send(0, 1, MPI_INTEGER, ranks, 0, MPI_COMM_WORLD, e)
    CHECK(e == MPI_ERR_RANK .and. heard == e)
  end subroutine

#ifdef WITH_ULFM
  subroutine repairs()
    integer :: broken, mended, bits, request
    logical :: revoked
    call MPI_Comm_dup(MPI_COMM_WORLD, broken, e)
    call MPI_Barrier(MPI_COMM_WORLD, e)
    call MPIX_Comm_revoke(broken, e)
    call MPIX_Comm_is_revoked(broken, revoked, e)
    bits = 15 - 2**rank
    call MPIX_Comm_iagree(broken, bits, request, e)
    call MPI_Wait(request, MPI_STATUS_IGNORE, e)
    CHECK(revoked .and. bits == 8)
    call MPIX_Comm_shrink(broken, mended, e)
    call MPI_Comm_size(mended, bits, e)
    CHECK(bits == ranks)
  end subroutine
#endif

  subroutine windows_and_files()
    integer, volatile :: cell
    integer :: win, file, letters
    cell = 0
    call MPI_Win_create(cell, 4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, e)
    call MPI_Win_fence(0, win, e)
    call MPI_Accumulate(1, 1, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, MPI_SUM, win, e)
    call MPI_Win_fence(0, win, e)
    CHECK(cell == merge(ranks, 0, rank == 0))
    call MPI_Win_free(win, e)
    call MPI_File_open(MPI_COMM_WORLD, 'letters   ', MPI_MODE_CREATE + MPI_MODE_WRONLY, &
                       MPI_INFO_NULL, file, e)
    call MPI_File_write_ordered(file, achar(iachar('a') + rank), 1, MPI_CHARACTER, MPI_STATUS_IGNORE, e)
    call MPI_File_close(file, e)
    CHECK(file == MPI_FILE_NULL)
    inquire(file='letters', size=letters)
    CHECK(letters == ranks)
  end subroutine
end module

program old
  use checks
  implicit none
  character(len=4096) :: self
  character(len=8) :: word
  integer :: family
  call MPI_Init(e)
  call MPI_Comm_get_parent(family, e)
  if (family /= MPI_COMM_NULL) then
    call get_command_argument(2, word)
    CHECK(command_argument_count() == 2 .and. word == 'b c')
  else
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
    call messages()
    call addresses()
    call strings()
#ifdef WITH_ULFM
    call repairs()
#endif
    call windows_and_files()
    call get_command_argument(0, self)
    call MPI_Comm_spawn(self, ['a   ', ' b c', '    '], 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, family, &
                        MPI_ERRCODES_IGNORE, e)
    call callbacks()
    CHECK(MPI_Wtime() > 0)
    if (rank == 0) print '(a)', 'right'
  end if
  call MPI_Comm_disconnect(family, e)
  call MPI_Finalize(e)
end program
