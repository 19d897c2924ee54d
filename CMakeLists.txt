cmake_minimum_required(VERSION 3.25)
project(gantry VERSION 0.1.0 DESCRIPTION "Checked CUDA kernel launches through the driver API"
        LANGUAGES CXX)

option(GANTRY_DEVELOP "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(GANTRY_FETCH_CATCH2 "Download Catch2 if version 3 is not installed" OFF)

include(GNUInstallDirs)
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/tools/cmake")
include(Dependencies)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion)
endif()

add_subdirectory(lib)
include(Install)

if(GANTRY_DEVELOP)
  enable_testing()
  include(Kernels)
  add_subdirectory(examples/row_filter)
  add_subdirectory(tools/bench)
  add_subdirectory(tests)
endif()
