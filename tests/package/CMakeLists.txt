# A user's project. package_test.py builds a copy of it, outside the checkout.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
enable_testing()

if(FROM_FOLDER)
  add_subdirectory(${FROM_FOLDER} gantry)
elseif(FROM_GIT)
  include(FetchContent)
  FetchContent_Declare(gantry GIT_REPOSITORY ${FROM_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(gantry)
else()
  find_package(gantry 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE gantry::gantry gantry::gl gantry::dry_run)
install(TARGETS consumer)

add_executable(bound EXCLUDE_FROM_ALL bound.cpp)
gantry_add_kernels(bound FILES scale.cu row_filter.ptx INCLUDE_DIRECTORIES headers DEFINITIONS FACTOR=float)
target_link_libraries(bound PRIVATE gantry::dry_run gantry::legacy)

# It finds the stand-in without linking to it.
add_executable(unlinked EXCLUDE_FROM_ALL unlinked.cpp)
target_link_libraries(unlinked PRIVATE gantry::gantry)
