# Each NAME_test.cpp is a program that saves and rebuilds itself under the driver: see rig/hop.hpp.
add_executable(image_driver rig/driver.cpp)
target_link_libraries(image_driver PRIVATE shoal_image)
target_compile_definitions(image_driver PRIVATE RESTORER="$<TARGET_FILE:shoal-restorer>")
add_dependencies(image_driver shoal-restorer)

add_library(image_rig STATIC rig/hop.cpp)
target_link_libraries(image_rig PUBLIC shoal_image GTest::gtest_main)
target_link_options(image_rig PUBLIC LINKER:-z,now)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(source IN LISTS sources)
  string(REPLACE _test.cpp "" name ${source})
  add_executable(image_${name} ${source})
  target_compile_options(image_${name} PRIVATE -O0)
  target_link_libraries(image_${name} PRIVATE image_rig)
  add_dependencies(image_${name} image_driver)
  add_test(NAME image.${name} COMMAND image_driver $<TARGET_FILE:image_${name}>)
  set_tests_properties(image.${name} PROPERTIES TIMEOUT 300 LABELS unit)
endforeach()

# These have the shim in front of libc, as a rank has.
foreach(name clocks ended_main signals threads waits)
  target_link_libraries(image_${name} PRIVATE shoal-shim)
endforeach()
