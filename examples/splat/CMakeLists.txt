add_executable(splat main.cpp)
target_link_libraries(splat PRIVATE gantry::gl ${CMAKE_DL_LIBS})
target_compile_definitions(splat PRIVATE KERNEL_FILE="${CMAKE_CURRENT_SOURCE_DIR}/splat.cu")
