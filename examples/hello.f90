! The ranks add up their numbers.
!
!   mpifort hello.f90 -o hello && mpiexec -n 4 ./hello
program hello
  use mpi_f08
  implicit none
  integer :: rank, ranks, total

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Reduce(rank, total, 1, MPI_INTEGER, MPI_SUM, 0, MPI_COMM_WORLD)
  if (rank == 0) print '(i0, " ranks, whose numbers add up to ", i0)', ranks, total
  call MPI_Finalize()
end program
