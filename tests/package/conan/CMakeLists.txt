cmake_minimum_required(VERSION 3.25)
project(test_package LANGUAGES CXX)

find_package(gantry REQUIRED)
add_executable(launch launch.cpp)
target_link_libraries(launch PRIVATE gantry::gantry gantry::dry_run)
