# Only prebuilt programs use it, and they cannot load a sanitizer's build.
if(SHOAL_SANITIZE)
  return()
endif()

# It shares the program's C++ runtime, for objects and exceptions pass between them.
add_library(mpi_cxx SHARED callbacks.cpp objects.cpp)
set_target_properties(mpi_cxx PROPERTIES
  SOVERSION 40 LIBRARY_OUTPUT_DIRECTORY ${SHOAL_STAGE}/lib/shoal/openmpi
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN
  CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN OFF
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(mpi_cxx PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(mpi_cxx PRIVATE mpi_openmpi)
target_link_options(mpi_cxx PRIVATE LINKER:-z,nodelete LINKER:-z,defs
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS mpi_cxx LIBRARY DESTINATION lib/shoal/openmpi)
