# A user's project, built against an installed Gantry by check.cmake.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
find_package(gantry 0.1 REQUIRED)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE gantry::gantry gantry::dry_run)
