# What runs on more than one thread, in one process so that ThreadSanitizer sees all of it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Not the whole rank layer, which would bring all of MPI into the sanitizer's build.
set(rank ${PROJECT_SOURCE_DIR}/src/rank)
add_executable(thread_tests ${sources}
  ${rank}/alarm.cpp ${rank}/control_loop.cpp ${rank}/control_thread.cpp ${rank}/daemon_link.cpp
  ${rank}/errands.cpp ${rank}/participant.cpp ${rank}/succession.cpp
  ${rank}/adoption.cpp ${rank}/direct_launch.cpp ${rank}/pmix_client.cpp)
target_link_libraries(thread_tests PRIVATE shoal_engine GTest::gtest_main)
add_dependencies(tsan_tests thread_tests)

add_test(NAME threads COMMAND thread_tests)
set_tests_properties(threads PROPERTIES TIMEOUT 600 LABELS "unit;tsan")
