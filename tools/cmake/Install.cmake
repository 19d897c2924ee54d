include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gantry)
set(bundled_headers ${CMAKE_INSTALL_INCLUDEDIR}/gantry/bundled)
set(bundled_libraries ${CMAKE_INSTALL_LIBDIR}/gantry)

install(TARGETS gantry gantry_dry_run EXPORT gantry)
if(GANTRY_PROGRAM OR GANTRY_DEVELOP)
  install(TARGETS gantry_program EXPORT gantry)
endif()
install(FILES tools/cmake/AddKernels.cmake DESTINATION ${package_folder})
install(DIRECTORY include/gantry DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT gantry NAMESPACE gantry:: FILE gantry-targets.cmake DESTINATION ${package_folder})

# What tools/dev fetched is not on the system, so it goes along: an installation must not depend on
# the checkout.
set(pc_cflags "")
set(pc_libs "")
cmake_path(IS_PREFIX GANTRY_FETCHED "${GANTRY_PFR_INCLUDE}" NORMALIZE fetched)
if(fetched)
  install(DIRECTORY ${GANTRY_PFR_INCLUDE}/boost/pfr DESTINATION ${bundled_headers}/boost)
  install(FILES ${GANTRY_PFR_INCLUDE}/boost/version.hpp DESTINATION ${bundled_headers}/boost)
  string(APPEND pc_cflags " -isystem \${prefix}/${bundled_headers}")
elseif(NOT GANTRY_PFR_INCLUDE IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  string(APPEND pc_cflags " -isystem ${GANTRY_PFR_INCLUDE}")
endif()
if(NOT GANTRY_CUDA_INCLUDE IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  string(APPEND pc_cflags " -isystem ${GANTRY_CUDA_INCLUDE}")
endif()

if(BUILD_SHARED_LIBS)
  string(APPEND pc_cflags " -DGANTRY_SHARED")
else()
  foreach(library ${GANTRY_ZSTD_LIBRARY} ${GANTRY_LZ4_LIBRARY})
    cmake_path(IS_PREFIX GANTRY_FETCHED "${library}" NORMALIZE fetched)
    if(fetched)
      install(FILES ${library} DESTINATION ${bundled_libraries})
      cmake_path(GET library FILENAME name)
      set(library "\${prefix}/${bundled_libraries}/${name}")
    endif()
    string(APPEND pc_libs " ${library}")
  endforeach()
  string(APPEND pc_libs " -ldl")
endif()

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE pc_to_prefix)
configure_file(tools/cmake/gantry.pc.in gantry.pc @ONLY)
configure_package_config_file(tools/cmake/gantry-config.cmake.in gantry-config.cmake
  INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(gantry-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gantry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/gantry-config.cmake ${PROJECT_BINARY_DIR}/gantry-config-version.cmake
        DESTINATION ${package_folder})
