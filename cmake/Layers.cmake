# shoal_layer(NAME DEPENDENCY...): the sources under this folder, as the archive shoal_NAME.
function(shoal_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  add_library(shoal_${name} STATIC ${sources})
  target_include_directories(shoal_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(shoal_${name} PUBLIC ${ARGN})
endfunction()

# Another name for a shared library in its folder, which is relative to the prefix.
function(shoal_library_alias target folder name)
  set(link ${SHOAL_STAGE}/${folder}/${name})
  add_custom_command(TARGET ${target} POST_BUILD BYPRODUCTS ${link}
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:${target}> ${link} VERBATIM)
  install(FILES ${link} DESTINATION ${folder})
endfunction()
