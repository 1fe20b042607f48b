# Compiler settings that hold for every target.

option(SHOAL_WERROR "Treat warnings as errors" OFF)
set(SHOAL_SANITIZE "" CACHE STRING "Sanitizers, as given to -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Most of a file's compile time goes on headers, so several files are compiled as one.
option(CMAKE_UNITY_BUILD "Compile sources in batches" ON)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

foreach(language C CXX)
  set(CMAKE_${language}_FLAGS_RELEASE "-O2 -DNDEBUG")
  # For the sanitizers: quick to compile, with assertions and line numbers.
  set(CMAKE_${language}_FLAGS_CHECKED "-O1 -g1")
endforeach()

# A fused multiply and add would make a reduction's bits depend on the host's CPU.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off)
if(SHOAL_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_UNITY_BUILD)
  # GCC takes the included sources for headers.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()
if(SHOAL_SANITIZE)
  add_compile_options(-fsanitize=${SHOAL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # This check needs a pipe, so it fails falsely in a process that is out of descriptors.
  add_compile_options(-fno-sanitize=vptr)
  add_link_options(-fsanitize=${SHOAL_SANITIZE})
endif()

# The build folder has the layout of an installation: bin/, lib/, libexec/ and include/.
set(SHOAL_STAGE ${PROJECT_BINARY_DIR})
