# The preset `fuzz` builds the program `fuzzer`, from only the sources that its targets need.
file(GLOB targets CONFIGURE_DEPENDS *.cpp)
if(NOT SHOAL_FUZZ)
  # For clang-tidy.
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${targets})
  target_link_libraries(fuzz_targets PRIVATE shoal_base)
  return()
endif()

set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB layers CONFIGURE_DEPENDS ${src}/base/*.cpp ${src}/control/*.cpp ${src}/engine/*.cpp)
set(parts
  datatype/pack image/cpu image/offer image/parked runtime/io/blocking
  transport/address transport/poller transport/shm/cells transport/shm/channel transport/socket
  runtime/checkpoint/disk runtime/checkpoint/job_file runtime/checkpoint/manifest
  runtime/commands/protocol runtime/commands/rank_ranges runtime/embassy/messages
  runtime/embassy/port_name runtime/host_list runtime/host_plan runtime/text_file)
list(TRANSFORM parts REPLACE "(.+)" "${src}/\\1.cpp")

add_executable(fuzzer ${targets} ${layers} ${parts})
target_include_directories(fuzzer PRIVATE ${src})
target_compile_definitions(fuzzer PRIVATE FMT_HEADER_ONLY SHOAL_VERSION="${PROJECT_VERSION}")
target_compile_options(fuzzer PRIVATE -fsanitize=fuzzer)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzzer PRIVATE ${SODIUM_ARCHIVE} ${XXHASH_ARCHIVE})

# A batch for each layer, whose file-local names are known to differ.
set_target_properties(fuzzer PROPERTIES UNITY_BUILD_MODE GROUP RUNTIME_OUTPUT_DIRECTORY ${SHOAL_STAGE})
foreach(source IN LISTS targets layers parts)
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE place)
  string(REGEX REPLACE "^[a-z]+/([a-z]+)/.*" "\\1" group ${place})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
