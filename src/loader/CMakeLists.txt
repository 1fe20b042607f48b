# The dynamic linker loads this before libc, in a namespace of its own: it can have no C or C++
# runtime, and so no sanitizer.
add_library(shoal-loader MODULE audit.cpp library_names.cpp elf_symbols.cpp static_tls.cpp
  start_again.cpp)
target_include_directories(shoal-loader PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(shoal-loader PRIVATE -O2 -ffreestanding -fno-exceptions -fno-rtti
  -fno-stack-protector -fno-sanitize=all -fno-profile-arcs -U_FORTIFY_SOURCE)
target_link_options(shoal-loader PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs)
set_target_properties(shoal-loader PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SHOAL_STAGE}/lib/shoal)
install(TARGETS shoal-loader LIBRARY DESTINATION lib/shoal)
