# A user's project, built against an installed Gantry by check.cmake.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
find_package(gantry 0.1 REQUIRED)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE gantry::gantry gantry::dry_run)

# check.cmake writes these, and edits them.
add_executable(bound bound.cpp)
gantry_add_kernels(bound FILES scale.cu ${CMAKE_CURRENT_SOURCE_DIR}/../../ptx/row_filter.ptx
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/headers DEFINITIONS FACTOR=float)
target_link_libraries(bound PRIVATE gantry::dry_run)
