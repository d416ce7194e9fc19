# Installs the headers and the files that `find_package(IndexedUpdate)` reads.

include(CMakePackageConfigHelpers)

install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE
  FILES_MATCHING PATTERN "*.h" PATTERN "*.td" PATTERN "*.h.inc"
  PATTERN CMakeFiles EXCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/IndexedUpdate)
configure_package_config_file(cmake/IndexedUpdateConfig.cmake.in
  package/IndexedUpdateConfig.cmake INSTALL_DESTINATION ${package_dir})
# A program written against one release works with every later one.
write_basic_package_version_file(package/IndexedUpdateConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
install(EXPORT IndexedUpdateTargets NAMESPACE IndexedUpdate::
  DESTINATION ${package_dir})
