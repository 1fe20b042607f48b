# AREA/NAME.c becomes the programs AREA/NAME (standard ABI), AREA/NAME.mpich and AREA/NAME.openmpi,
# the targets mpi_AREA_NAME and mpi_AREA, and the test mpi.AREA.NAME.

# MPICH's own header and library, so that the tests reach Shoal as a prebuilt program does.
pkg_check_modules(mpich REQUIRED mpich)
find_library(MPICH_LIBRARY mpich HINTS ${mpich_LIBRARY_DIRS} REQUIRED)

add_library(check_standard STATIC check.c)
target_link_libraries(check_standard PUBLIC mpi_abi)

add_library(check_mpich STATIC check.c)
target_include_directories(check_mpich SYSTEM PUBLIC ${mpich_INCLUDE_DIRS})
target_link_libraries(check_mpich PUBLIC ${MPICH_LIBRARY})
# GCC takes MPICH's MPI_STATUSES_IGNORE, which is the address 1, for an empty array.
target_compile_options(check_mpich PUBLIC $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)

# Open MPI's own header. It is of MPI 3.1, so a second one declares the rest, and the programs link
# with Shoal's library.
pkg_check_modules(openmpi REQUIRED ompi-c)
set(newer ${CMAKE_CURRENT_BINARY_DIR}/openmpi_and_newer.h)
set(ours ${SHOAL_STAGE}/include/shoal/openmpi/mpi.h)
add_custom_command(OUTPUT ${newer}
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/newer_than.py ${newer} ${ours}
          ${CMAKE_C_COMPILER} ${openmpi_CFLAGS}
  DEPENDS newer_than.py ${ours} generate_openmpi VERBATIM)
add_library(check_openmpi STATIC check.c ${newer})
set_target_properties(check_openmpi PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(check_openmpi SYSTEM PUBLIC ${openmpi_INCLUDE_DIRS})
target_compile_options(check_openmpi PUBLIC -D_GNU_SOURCE= -include ${newer})
target_link_libraries(check_openmpi PUBLIC $<LINK_ONLY:mpi_openmpi>)

foreach(library check_standard check_mpich check_openmpi)
  target_include_directories(${library} PUBLIC .)
  target_link_libraries(${library} PUBLIC m Threads::Threads)
endforeach()

function(add_mpi_test_program target source library output)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ${library})
  cmake_path(GET source PARENT_PATH area)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${area} OUTPUT_NAME ${output})
  # Optimising test bodies takes longer than running them.
  target_compile_options(${target} PRIVATE -Og)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.c)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH area)
  cmake_path(GET source STEM name)
  set(target mpi_${area}_${name})
  add_mpi_test_program(${target} ${source} check_standard ${name})

  file(STRINGS ${source} only REGEX "^// abi: standard")
  foreach(abi mpich openmpi)
    if(NOT only OR only MATCHES ${abi})
      add_mpi_test_program(${target}_${abi} ${source} check_${abi} ${name}.${abi})
      set_target_properties(${target}_${abi} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
      add_dependencies(${target} ${target}_${abi})
    endif()
  endforeach()

  if(NOT TARGET mpi_${area})
    add_custom_target(mpi_${area})
  endif()
  add_dependencies(mpi_${area} ${target})

  add_test(NAME mpi.${area}.${name}
           COMMAND ${PROJECT_SOURCE_DIR}/tests/run --build ${SHOAL_STAGE} ${area}/${name})
  set_tests_properties(mpi.${area}.${name} PROPERTIES TIMEOUT 1800 LABELS mpi)
endforeach()

# Judged as a whole, for a short run may end before its first move.
add_test(NAME mpi.moving COMMAND ${PROJECT_SOURCE_DIR}/tests/run --build ${SHOAL_STAGE} * -c move)
set_tests_properties(mpi.moving PROPERTIES TIMEOUT 3600 LABELS mpi COST 1000)

# Over libfabric's tcp provider, on Debian's release and on conda-forge's. A sanitizer gets a part,
# and so do moves on Debian's, which is slow to open.
if(libfabric_FOUND)
  foreach(configuration ofi ofi2 ofi-move ofi2-move)
    set(over_fabric *)
    if(SHOAL_SANITIZE OR configuration STREQUAL "ofi-move")
      set(over_fabric p2p/random_traffic p2p/derived_types dynamic/ports)
    endif()
    add_test(NAME mpi.${configuration} COMMAND
      ${PROJECT_SOURCE_DIR}/tests/run --build ${SHOAL_STAGE} ${over_fabric} -c ${configuration})
    set_tests_properties(mpi.${configuration} PROPERTIES
      TIMEOUT 3600 LABELS mpi COST 500 SKIP_RETURN_CODE 77)
  endforeach()
endif()
