# Each folder here tests the layer of the same name, as the program unit_LAYER.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders CMakeLists.txt)
foreach(layer IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_executable(unit_${layer} ${sources})
  # Optimising test bodies takes longer than running them.
  target_compile_options(unit_${layer} PRIVATE -O0)
  target_link_libraries(unit_${layer} PRIVATE shoal_${layer} GTest::gtest_main rapidcheck)
  add_test(NAME unit.${layer} COMMAND unit_${layer})
  set_tests_properties(unit.${layer} PROPERTIES TIMEOUT 300 LABELS unit ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()

target_compile_definitions(unit_cli PRIVATE SETTINGS_PAGE="${PROJECT_SOURCE_DIR}/docs/settings.md")
