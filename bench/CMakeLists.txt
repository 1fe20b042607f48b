# For running one pattern under a profiler. bench/run builds its own copy for each MPI.
foreach(name patterns bystander neighbours)
  add_executable(${name} ${name}.c)
  target_compile_options(${name} PRIVATE -O3)
  target_link_libraries(${name} PRIVATE mpi_abi Threads::Threads)
endforeach()
add_executable(floor floor.c)
target_compile_definitions(floor PRIVATE _GNU_SOURCE)
