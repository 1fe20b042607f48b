shoal_layer(base Threads::Threads ${SODIUM_ARCHIVE})
target_include_directories(shoal_base SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS SHOAL_VERSION="${PROJECT_VERSION}")
set_source_files_properties(text.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY)
