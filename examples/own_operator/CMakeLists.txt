# The kernel is compiled now, for sm_75 and every later GPU. Its operator comes at run time.
add_custom_command(OUTPUT map.fatbin DEPENDS map.cu gantry::program VERBATIM
  COMMAND gantry::program compile ${CMAKE_CURRENT_SOURCE_DIR}/map.cu --lto --arch sm_75 -o map.fatbin)
add_executable(own_operator main.cpp map.fatbin)
target_link_libraries(own_operator PRIVATE gantry::gantry)
target_compile_definitions(own_operator PRIVATE KERNEL_FILE="${CMAKE_CURRENT_SOURCE_DIR}/map.cu"
  PREBUILT_FILE="${CMAKE_CURRENT_BINARY_DIR}/map.fatbin")
