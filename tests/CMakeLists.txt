find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# The programs of the tests labelled tsan, which are all that `./dev test tsan` builds.
add_custom_target(tsan_tests)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
