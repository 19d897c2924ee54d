add_executable(specialise main.cpp)
target_link_libraries(specialise PRIVATE gantry::gantry)
target_compile_definitions(specialise PRIVATE KERNEL_FILE="${CMAKE_CURRENT_SOURCE_DIR}/block_sum.cu")
