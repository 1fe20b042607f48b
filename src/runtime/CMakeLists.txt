shoal_layer(runtime shoal_control shoal_image ${ZSTD_ARCHIVE} PkgConfig::hwloc)
target_include_directories(shoal_runtime SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
# Every job waits for mpiexec and a daemon to load, and the shared C++ library is slow to load.
if(NOT SHOAL_SANITIZE)
  target_link_options(shoal_runtime INTERFACE -static-libstdc++ -static-libgcc)
endif()

add_executable(shoal-daemon daemon_main.cpp)
target_link_libraries(shoal-daemon PRIVATE shoal_runtime)
set_target_properties(shoal-daemon PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SHOAL_STAGE}/libexec)
install(TARGETS shoal-daemon RUNTIME DESTINATION libexec)

# In lib/shoal, so that a checkpoint carries it.
add_executable(shoal-lines explain/lines_main.cpp)
target_link_libraries(shoal-lines PRIVATE shoal_base PkgConfig::libdw)
set_target_properties(shoal-lines PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SHOAL_STAGE}/lib/shoal)
install(TARGETS shoal-lines RUNTIME DESTINATION lib/shoal)
