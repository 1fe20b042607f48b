# programs/NAME.c becomes the target system_NAME, which a test gets from the `program` fixture, and
# test_NAME.py becomes the test system.NAME.
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

add_custom_target(system_programs)
file(GLOB sources CONFIGURE_DEPENDS programs/*.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(system_${name} ${source})
  set_target_properties(system_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(system_${name} PRIVATE check_standard)
  add_dependencies(system_programs system_${name})
endforeach()
# Their tests read source lines, and need the crashes to be real.
target_compile_options(system_stuck PRIVATE -g -Og)
target_compile_options(system_crash PRIVATE -g -Og -fno-sanitize=all)
target_compile_options(system_openmp PRIVATE -fopenmp)
target_link_options(system_openmp PRIVATE -fopenmp)

# MPICH itself has no shoal.h, so this one is built against Shoal's library for that ABI.
add_executable(system_shoal_calls_mpich programs/shoal_calls.c ../mpi/check.c)
set_target_properties(system_shoal_calls_mpich PROPERTIES
  OUTPUT_NAME shoal_calls.mpich EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(system_shoal_calls_mpich PRIVATE ../mpi)
target_link_libraries(system_shoal_calls_mpich PRIVATE mpi_mpich Threads::Threads)
add_dependencies(system_shoal_calls system_shoal_calls_mpich)

file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
  cmake_path(GET module STEM name)
  string(REGEX REPLACE "^test_" "" name ${name})
  add_test(NAME system.${name} COMMAND ${PYTEST} ${module})
  set_tests_properties(system.${name} PROPERTIES
    TIMEOUT 1800 LABELS system ENVIRONMENT "TEST_BUILD=${SHOAL_STAGE}")
endforeach()
