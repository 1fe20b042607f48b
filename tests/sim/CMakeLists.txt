file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(simulation STATIC ${sources})
target_include_directories(simulation PUBLIC .)
target_link_libraries(simulation PUBLIC shoal_rank shoal_runtime)

add_executable(simulator main.cpp)
target_link_libraries(simulator PRIVATE simulation)

file(GLOB sources CONFIGURE_DEPENDS scale/*.cpp)
add_executable(scale_simulator ${sources})
target_link_libraries(scale_simulator PRIVATE simulation)

add_executable(circle_simulator circles/circles_main.cpp)
target_link_libraries(circle_simulator PRIVATE shoal_mpi)

set(seeds 10000)
set(sizes 100 1000 10000)
if(SHOAL_SANITIZE)
  set(seeds 1000)
  set(sizes 100 500)
endif()
add_test(NAME simulator COMMAND simulator 1 ${seeds})
# A rank's last lookup is answered as it leaves its host.
add_test(NAME simulator.parting COMMAND simulator 855691)
# A sender runs short of credit again, after the valve has found nothing waiting.
add_test(NAME simulator.valve COMMAND simulator 876416)
# A replacement is asked for while a receive from a finalized rank is posted.
add_test(NAME simulator.posted COMMAND simulator 938375)
add_test(NAME simulator.scale COMMAND scale_simulator ${sizes})
add_test(NAME simulator.circles COMMAND circle_simulator 1 ${seeds}0)
set_tests_properties(simulator simulator.parting simulator.valve simulator.posted
  simulator.scale simulator.circles PROPERTIES TIMEOUT 600 LABELS unit)
