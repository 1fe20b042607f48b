# One Fortran library for each ABI. It is C++, and serves mpif.h on its own. The modules need gfortran.

find_program(SHOAL_GFORTRAN gfortran DOC "The compiler for the modules mpi and mpi_f08")
if(NOT SHOAL_GFORTRAN)
  message(WARNING "There is no gfortran, so Fortran programs get mpif.h but no modules.")
endif()

set(api ${PROJECT_SOURCE_DIR}/api)
file(GLOB api_files CONFIGURE_DEPENDS
  ${api}/*.txt ${api}/functions/*.txt ${api}/fortran/* ${api}/generator/*.py)
file(GLOB support CONFIGURE_DEPENDS *.cpp)

# The folders are relative to the prefix. With no folder for headers, the library serves only
# programs that were built with another MPI's mpif.h or modules.
function(shoal_fortran_library target abi c_target include_folder library_folder name soversion)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  set(headers ${SHOAL_STAGE}/${include_folder})
  if(include_folder)
    set(header ${headers}/mpif.h)
    set(modules ${headers}/mpi.mod ${headers}/mpi_f08.mod)
    set(copy_modules COMMAND ${CMAKE_COMMAND} -E copy mpi.mod mpi_f08.mod ${headers})
  endif()
  add_custom_command(OUTPUT ${header} ${generated}/wrappers.cpp ${generated}/modules.f90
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

  if(SHOAL_GFORTRAN)
    add_custom_command(OUTPUT ${generated}/modules.o ${modules}
      COMMAND ${SHOAL_GFORTRAN} -O2 -fPIC -ffree-line-length-none -I${headers} -c modules.f90
      ${copy_modules}
      WORKING_DIRECTORY ${generated} DEPENDS ${generated}/modules.f90 ${header}
      COMMENT "Building the Fortran modules of the ${abi} ABI" VERBATIM)
    target_sources(${target} PRIVATE ${generated}/modules.o)
    list(APPEND header ${modules})
  endif()
  if(include_folder)
    install(FILES ${header} DESTINATION ${include_folder})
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

shoal_library_alias(mpifort_mpich lib/shoal/mpich libmpichfort.so.12)  # Debian's name

# Only prebuilt programs use it, and they cannot load a sanitizer's build.
if(NOT SHOAL_SANITIZE)
  list(FILTER support EXCLUDE REGEX "/(sections|sentinels)\\.cpp$")
  list(APPEND support openmpi/procedures.cpp openmpi/sentinels.cpp)
  shoal_fortran_library(mpifort_openmpi openmpi mpi_openmpi "" lib/shoal/openmpi mpi_mpifh 40)
  foreach(name usempi usempi_ignore_tkr usempif08)
    shoal_library_alias(mpifort_openmpi lib/shoal/openmpi libmpi_${name}.so.40)
  endforeach()
endif()
