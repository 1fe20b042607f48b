# What is installed beside the programs and libraries, and the Debian package.

foreach(name IN ITEMS shoal shoal-fort)
  configure_file(${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endforeach()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(ShoalConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ShoalConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/ShoalConfigVersion.cmake
  DESTINATION lib/cmake/Shoal)

foreach(command IN ITEMS shoal mpiexec mpirun)
  install(FILES completion.sh DESTINATION share/bash-completion/completions RENAME ${command})
endforeach()

set(docs ${PROJECT_SOURCE_DIR}/docs)
file(GLOB generator CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/manual/*.py)
add_custom_command(OUTPUT ${SHOAL_STAGE}/share/man/man1/shoal.1
  COMMAND Python3::Interpreter -B -m manual $<TARGET_FILE:shoal> --man ${SHOAL_STAGE}/share/man
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tools
  DEPENDS shoal ${generator} ${docs}/compiling.md ${docs}/settings.md
    ${PROJECT_SOURCE_DIR}/api/header/shoal.h
  COMMENT "Generating the man pages" VERBATIM)
add_custom_target(man_pages ALL DEPENDS ${SHOAL_STAGE}/share/man/man1/shoal.1)
add_dependencies(product man_pages)
install(DIRECTORY ${SHOAL_STAGE}/share/man DESTINATION share)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/shoal)
install(DIRECTORY ${docs} ${PROJECT_SOURCE_DIR}/examples DESTINATION share/doc/shoal
  USE_SOURCE_PERMISSIONS PATTERN CMakeLists.txt EXCLUDE)

# In a prefix of its own, so that it takes no name from the system's MPI.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGING_INSTALL_PREFIX /opt/shoal)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/SystemLinks.cmake)
set(CPACK_PACKAGE_NAME shoal)
set(CPACK_PACKAGE_CONTACT "The Shoal project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "MPI implementation whose jobs change shape while they run")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Pauses, moves, resizes and checkpoints MPI jobs, also those built for
Open MPI or MPICH. Put /opt/shoal/bin on PATH to make it your MPI.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, g++, gfortran, libc6-dev, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfabric1, libpmix2")
include(CPack)
