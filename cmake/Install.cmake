# `cmake --install` and `make package`. The component `runtime` needs no LLVM where it runs.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(stepwell_runtime_shared PROPERTIES EXPORT_NAME runtime)
install(TARGETS stepwell_runtime_shared EXPORT Stepwell COMPONENT runtime
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS stepwell-run COMPONENT runtime)
install(DIRECTORY runtime/include/ TYPE INCLUDE COMPONENT runtime)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/stepwell COMPONENT runtime)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Stepwell)
install(EXPORT Stepwell NAMESPACE Stepwell:: FILE StepwellConfig.cmake
        DESTINATION ${package_folder} COMPONENT runtime)
write_basic_package_version_file(StepwellConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/StepwellConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT runtime)

# The prefix is only known at installation, so the file finds it from its own place.
file(RELATIVE_PATH includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/stepwell.pc.in stepwell.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/stepwell.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT runtime)

if(STEPWELL_BUILD_COMPILER)
  install(TARGETS stepwell stepwell-opt COMPONENT compiler)
  install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/stepwell COMPONENT compiler)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Stepwell project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "A tensor compiler and runtime on MLIR")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
