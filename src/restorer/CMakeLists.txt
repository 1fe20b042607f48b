# It replaces all of its process's memory but its own, so it has no C or C++ runtime, and lies at
# restorer_start in image/memory/records.hpp.
add_executable(shoal-restorer restorer_main.cpp builder.cpp link.cpp vdso.cpp x86_64.cpp)
target_include_directories(shoal-restorer PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(shoal-restorer PRIVATE -O2 -fno-builtin -fno-exceptions -fno-rtti
  -fno-stack-protector -fno-threadsafe-statics -fno-sanitize=all -fno-profile-arcs -U_FORTIFY_SOURCE)
target_link_options(shoal-restorer PRIVATE -nostdlib -static -fno-sanitize=all
  LINKER:-Ttext-segment=0x552000000000,--no-relax)
set_target_properties(shoal-restorer PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${SHOAL_STAGE}/libexec)
install(TARGETS shoal-restorer RUNTIME DESTINATION libexec)
