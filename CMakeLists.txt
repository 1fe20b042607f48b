cmake_minimum_required(VERSION 3.25)
project(Shoal VERSION 0.1.0 LANGUAGES C CXX)

include(CTest)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# The fuzzer is built from sources, with none of the product.
if(SHOAL_FUZZ)
  add_subdirectory(tests/fuzz)
  return()
endif()

# Everything that is installed, without the examples and tests.
add_custom_target(product)

file(GLOB parts CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  if(targets)
    add_dependencies(product ${targets})
  endif()
endforeach()

add_subdirectory(packaging)
add_subdirectory(examples)
add_subdirectory(bench)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
