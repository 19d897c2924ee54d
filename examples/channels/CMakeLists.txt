add_executable(channels main.cpp)
target_link_libraries(channels PRIVATE gantry::gantry)
