cmake_minimum_required(VERSION 3.25)
project(Shoal VERSION 0.1.0 LANGUAGES C CXX)

include(CTest)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

file(GLOB parts CONFIGURE_DEPENDS src/*/CMakeLists.txt examples/CMakeLists.txt bench/CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
