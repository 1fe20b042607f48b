# One MPI library for each ABI. This layer is compiled for each, and the core once for all.

set(api ${PROJECT_SOURCE_DIR}/api)
file(GLOB areas CONFIGURE_DEPENDS ${api}/functions/*.txt)
file(GLOB api_files CONFIGURE_DEPENDS ${api}/*.txt ${api}/header/*.h ${api}/generator/*.py)
file(GLOB support CONFIGURE_DEPENDS *.cpp)

# The folders are relative to the prefix.
function(shoal_mpi_library target abi include_folder library_folder name soversion)
  set(header ${SHOAL_STAGE}/${include_folder}/mpi.h)
  foreach(plain_header shoal.h mpi-ext.h)
    configure_file(${api}/header/${plain_header} ${SHOAL_STAGE}/${include_folder}/${plain_header} COPYONLY)
    install(FILES ${api}/header/${plain_header} DESTINATION ${include_folder})
  endforeach()
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  set(outputs ${header} ${generated}/binding/meanings.hpp)
  foreach(area IN LISTS areas)
    cmake_path(GET area STEM stem)
    list(APPEND outputs ${generated}/${stem}.cpp)
  endforeach()
  if(abi STREQUAL "openmpi")
    list(APPEND outputs ${generated}/exported_objects.cpp)
    # A program's own copies of exported objects have no room for a sanitizer's margins.
    set_source_files_properties(${generated}/exported_objects.cpp abi/openmpi/variables.cpp
      PROPERTIES COMPILE_OPTIONS -fno-sanitize=all SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  add_custom_command(OUTPUT ${outputs}
    COMMAND Python3::Interpreter -B -m generator ${abi} ${header} ${generated}
    WORKING_DIRECTORY ${api} DEPENDS ${areas} ${api_files}
    COMMENT "Generating the ${abi} ABI" VERBATIM)
  add_custom_target(generate_${abi} DEPENDS ${outputs})

  file(GLOB own_symbols abi/${abi}.cpp abi/${abi}/*.cpp)
  add_library(${target} SHARED ${outputs} ${support} ${own_symbols})
  add_dependencies(${target} generate_${abi})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${soversion}
    LIBRARY_OUTPUT_DIRECTORY ${SHOAL_STAGE}/${library_folder}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_include_directories(${target} PUBLIC ${SHOAL_STAGE}/${include_folder} PRIVATE ${generated})
  target_compile_definitions(${target} PRIVATE SHOAL_ABI_TRAITS="binding/abi/${abi}.hpp")
  target_link_libraries(${target} PRIVATE shoal_rank)
  # The control thread runs this code, so dlclose() must not take it away. While threads are
  # parked it must not enter the dynamic linker, whose lock one of them may hold.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:-z,now LINKER:--exclude-libs,ALL
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  if(NOT SHOAL_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:-z,defs LINKER:--gc-sections)
  endif()

  install(TARGETS ${target} LIBRARY DESTINATION ${library_folder})
  install(FILES ${header} DESTINATION ${include_folder})
endfunction()

shoal_mpi_library(mpi_abi standard include lib mpi_abi 1)
shoal_mpi_library(mpi_mpich mpich include/shoal/mpich lib/shoal/mpich mpi 12)
shoal_mpi_library(mpi_openmpi openmpi include/shoal/openmpi lib/shoal/openmpi mpi 40)

shoal_library_alias(mpi_mpich lib/shoal/mpich libmpich.so.12)  # Debian's name
