# Every program that a rank starts loads this, so it needs libc alone, and has no sanitizer.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(shoal-shim SHARED ${sources})
target_include_directories(shoal-shim PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(shoal-shim PRIVATE -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics
  -ftls-model=initial-exec -fno-sanitize=all -fno-profile-arcs -U_FORTIFY_SOURCE)
target_link_options(shoal-shim PRIVATE -fno-sanitize=all LINKER:--as-needed LINKER:-z,defs
  LINKER:-z,now)
set_target_properties(shoal-shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SHOAL_STAGE}/lib/shoal)
install(TARGETS shoal-shim LIBRARY DESTINATION lib/shoal)
