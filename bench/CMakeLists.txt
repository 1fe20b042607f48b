# For running one pattern under a profiler. bench/run builds its own copy for each MPI.
add_executable(patterns patterns.c)
target_compile_options(patterns PRIVATE -O3)
target_link_libraries(patterns PRIVATE mpi_abi)
