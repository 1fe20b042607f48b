# shoal_command(NAME ALIASES SOURCE...): bin/NAME, and a link to it for each in the list ALIASES.
function(shoal_command name aliases)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SHOAL_STAGE}/bin)
  install(TARGETS ${name} RUNTIME DESTINATION bin)
  foreach(alias IN LISTS aliases)
    add_custom_command(TARGET ${name} POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E create_symlink ${name} ${SHOAL_STAGE}/bin/${alias})
    install(FILES ${SHOAL_STAGE}/bin/${alias} DESTINATION bin)
  endforeach()
endfunction()

# The wrappers stand on the base layer alone, so that programs can be built before the runtime is.
add_library(shoal_compiler_wrapper STATIC compiler_wrapper.cpp)
target_link_libraries(shoal_compiler_wrapper PUBLIC shoal_base)
target_compile_definitions(shoal_compiler_wrapper INTERFACE SHOAL_SANITIZERS="${SHOAL_SANITIZE}")

shoal_command(mpicc "mpiicc;mpiicx" compiler_wrapper_main.cpp)
target_compile_definitions(mpicc PRIVATE SHOAL_LANGUAGE=c)
target_link_libraries(mpicc PRIVATE shoal_compiler_wrapper)

shoal_command(mpicxx "mpic++;mpiCC;mpiicpc;mpiicpx" compiler_wrapper_main.cpp)
target_compile_definitions(mpicxx PRIVATE SHOAL_LANGUAGE=cxx)
target_link_libraries(mpicxx PRIVATE shoal_compiler_wrapper)

shoal_command(mpifort "mpif90;mpif77;mpiifort;mpiifx" compiler_wrapper_main.cpp)
target_compile_definitions(mpifort PRIVATE SHOAL_LANGUAGE=fortran)
target_link_libraries(mpifort PRIVATE shoal_compiler_wrapper)

shoal_layer(cli shoal_runtime shoal_compiler_wrapper)
get_target_property(sources shoal_cli SOURCES)
list(FILTER sources EXCLUDE REGEX "/cli/(compiler_wrapper|shoal/.*)\\.cpp$")
set_target_properties(shoal_cli PROPERTIES SOURCES "${sources}")

shoal_command(mpiexec "mpirun;mpiexec.hydra;orterun" mpiexec_main.cpp)
target_link_libraries(mpiexec PRIVATE shoal_cli)
add_dependencies(mpiexec shoal-daemon shoal-lines shoal-loader shoal-shim)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS shoal/*.cpp)
shoal_command(shoal "" ${sources})
target_link_libraries(shoal PRIVATE shoal_cli shoal_transport nlohmann_json::nlohmann_json
  PkgConfig::ncursesw ${CMAKE_DL_LIBS})
target_include_directories(shoal SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
if(pmix_FOUND)
  target_compile_definitions(shoal PRIVATE SHOAL_PMIX_FOLDER="${pmix_LIBDIR}")
endif()
# The macros of curses have common names.
set_source_files_properties(shoal/top/terminal.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Optimising CLI11 takes many times longer than it could ever save.
set_source_files_properties(shoal/invocation.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
