add_executable(poisson poisson.c)
target_link_libraries(poisson PRIVATE mpi_abi m)
