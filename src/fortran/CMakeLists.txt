# One Fortran library for each ABI. It is C++, and serves mpif.h on its own. The modules need gfortran.

find_program(SHOAL_GFORTRAN gfortran DOC "The compiler for the modules mpi and mpi_f08")
if(NOT SHOAL_GFORTRAN)
  message(WARNING "There is no gfortran, so Fortran programs get mpif.h but no modules.")
endif()

set(api ${PROJECT_SOURCE_DIR}/api)
file(GLOB api_files CONFIGURE_DEPENDS
  ${api}/*.txt ${api}/functions/*.txt ${api}/fortran/* ${api}/generator/*.py)
file(GLOB support CONFIGURE_DEPENDS *.cpp)

# The folders are relative to the prefix.
function(shoal_fortran_library target abi c_target include_folder library_folder name soversion)
  set(headers ${SHOAL_STAGE}/${include_folder})
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  add_custom_command(OUTPUT ${headers}/mpif.h ${generated}/wrappers.cpp ${generated}/modules.f90
    COMMAND Python3::Interpreter -B -m generator --fortran ${abi} ${headers}/mpif.h ${generated}
    WORKING_DIRECTORY ${api} DEPENDS ${api_files}
    COMMENT "Generating the Fortran interface of the ${abi} ABI" VERBATIM)
  add_library(${target} SHARED ${support} ${generated}/wrappers.cpp)
  # They are many and trivial, and more optimising gains nothing.
  set_source_files_properties(${generated}/wrappers.cpp PROPERTIES
    COMPILE_OPTIONS "-O1;-fno-exceptions;-fno-sanitize=all" SKIP_UNITY_BUILD_INCLUSION ON)
  # A program's own copies of the sentinels have no room for a sanitizer's margins.
  set_source_files_properties(sentinels.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=all SKIP_UNITY_BUILD_INCLUSION ON)
  install(FILES ${headers}/mpif.h DESTINATION ${include_folder})

  if(SHOAL_GFORTRAN)
    set(modules ${headers}/mpi.mod ${headers}/mpi_f08.mod)
    add_custom_command(OUTPUT ${generated}/modules.o ${modules}
      COMMAND ${SHOAL_GFORTRAN} -O2 -fPIC -ffree-line-length-none -I${headers} -c modules.f90
      COMMAND ${CMAKE_COMMAND} -E copy mpi.mod mpi_f08.mod ${headers}
      WORKING_DIRECTORY ${generated} DEPENDS ${generated}/modules.f90 ${headers}/mpif.h
      COMMENT "Building the Fortran modules of the ${abi} ABI" VERBATIM)
    target_sources(${target} PRIVATE ${generated}/modules.o)
    install(FILES ${modules} DESTINATION ${include_folder})
  endif()

  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${soversion}
    LIBRARY_OUTPUT_DIRECTORY ${SHOAL_STAGE}/${library_folder}
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC ${c_target})
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  if(NOT SHOAL_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:-z,defs LINKER:--gc-sections)
  endif()
  install(TARGETS ${target} LIBRARY DESTINATION ${library_folder})
endfunction()

shoal_fortran_library(mpifort_abi standard mpi_abi include lib mpifort_abi 1)
shoal_fortran_library(mpifort_mpich mpich mpi_mpich include/shoal/mpich lib/shoal/mpich mpifort 12)

# Debian's name for the same library.
set(debian_name ${SHOAL_STAGE}/lib/shoal/mpich/libmpichfort.so.12)
add_custom_command(TARGET mpifort_mpich POST_BUILD BYPRODUCTS ${debian_name}
  COMMAND ${CMAKE_COMMAND} -E create_symlink libmpifort.so.12 ${debian_name} VERBATIM)
install(FILES ${debian_name} DESTINATION lib/shoal/mpich)
