include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# A wheel cannot hold the symbolic links of a versioned library.
if(NOT SKBUILD)
  set_target_properties(trbm PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

install(TARGETS trbm EXPORT trbm INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/cpp/include/trbm TYPE INCLUDE)

# Only a static library leaves its threading for the program to link.
set(find_dependencies "")
if(NOT BUILD_SHARED_LIBS)
  string(APPEND find_dependencies "find_dependency(Threads)\n")
  if(OpenMP::OpenMP_CXX IN_LIST thread_libraries)
    string(APPEND find_dependencies "find_dependency(OpenMP COMPONENTS CXX)\n")
  endif()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/trbm)
configure_file(${CMAKE_CURRENT_LIST_DIR}/trbmConfig.cmake.in trbmConfig.cmake @ONLY)
write_basic_package_version_file(trbmConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT trbm NAMESPACE trbm:: FILE trbmTargets.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/trbmConfig.cmake ${PROJECT_BINARY_DIR}/trbmConfigVersion.cmake
  DESTINATION ${package_dir})
