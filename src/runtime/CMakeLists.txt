shoal_layer(runtime shoal_control PkgConfig::hwloc)
target_include_directories(shoal_runtime SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})

add_executable(shoal-daemon daemon_main.cpp)
target_link_libraries(shoal-daemon PRIVATE shoal_runtime)
# Every job waits for this program to load, and the shared C++ library would double that time.
target_link_options(shoal-daemon PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(shoal-daemon PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SHOAL_STAGE}/libexec)
install(TARGETS shoal-daemon RUNTIME DESTINATION libexec)
