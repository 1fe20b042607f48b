# shoal_layer(NAME DEPENDENCY...): the sources under this folder, as the archive shoal_NAME.
function(shoal_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  add_library(shoal_${name} STATIC ${sources})
  target_include_directories(shoal_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(shoal_${name} PUBLIC ${ARGN})
endfunction()
