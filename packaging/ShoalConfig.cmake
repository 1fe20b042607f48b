# find_package(Shoal) gives the libraries Shoal::MPI, for C and C++, and Shoal::MPI_Fortran, and the
# program Shoal::mpiexec.
if(TARGET Shoal::MPI)
  return()
endif()

get_filename_component(Shoal_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(Shoal::MPI SHARED IMPORTED)
set_target_properties(Shoal::MPI PROPERTIES
  IMPORTED_LOCATION "${Shoal_PREFIX}/lib/libmpi_abi.so.1"
  IMPORTED_SONAME libmpi_abi.so.1
  INTERFACE_INCLUDE_DIRECTORIES "${Shoal_PREFIX}/include")

add_library(Shoal::MPI_Fortran SHARED IMPORTED)
set_target_properties(Shoal::MPI_Fortran PROPERTIES
  IMPORTED_LOCATION "${Shoal_PREFIX}/lib/libmpifort_abi.so.1"
  IMPORTED_SONAME libmpifort_abi.so.1
  INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:Fortran>:-fallow-argument-mismatch>"
  INTERFACE_LINK_LIBRARIES Shoal::MPI)

add_executable(Shoal::mpiexec IMPORTED)
set_target_properties(Shoal::mpiexec PROPERTIES IMPORTED_LOCATION "${Shoal_PREFIX}/bin/mpiexec")
