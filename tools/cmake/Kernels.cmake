# Device code for the tests, examples and benchmarks. The library itself needs no nvcc.

# gantry_nvcc(OUTPUT SOURCE FLAGS...) makes a rule for a file in the current build folder.
function(gantry_nvcc output source)
  cmake_path(ABSOLUTE_PATH source)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${output}.d
    COMMAND ${GANTRY_NVCC} -std=c++20 -Wno-deprecated-gpu-targets ${ARGN} ${source}
            -o ${CMAKE_CURRENT_BINARY_DIR}/${output} -MD -MF ${CMAKE_CURRENT_BINARY_DIR}/${output}.d
    VERBATIM)
endfunction()

# The oldest architecture of each generation that this nvcc has: its cubins serve the generation.
execute_process(COMMAND ${GANTRY_NVCC} --list-gpu-code OUTPUT_VARIABLE listed COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" numbers "${listed}")
list(SORT numbers COMPARE NATURAL)
set(GANTRY_ARCHITECTURES "")
set(last_generation 6)
foreach(number IN LISTS numbers)
  math(EXPR generation "${number} / 10")
  if(generation GREATER last_generation)
    list(APPEND GANTRY_ARCHITECTURES ${number})
    set(last_generation ${generation})
  endif()
endforeach()

# The runtime API, which is a guest in one test and a baseline in one benchmark.
find_library(GANTRY_CUDART cudart_static HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib REQUIRED)
add_library(gantry_cudart INTERFACE)
target_link_libraries(gantry_cudart INTERFACE ${GANTRY_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)

# For legacy programs, which link to the driver. It is no run-time path: the stub must not be loaded.
find_library(GANTRY_STUB cuda HINTS ${cuda_roots} PATH_SUFFIXES lib64/stubs lib/stubs NO_DEFAULT_PATH REQUIRED)
cmake_path(GET GANTRY_STUB PARENT_PATH stub_folder)
add_library(gantry_linked_driver INTERFACE)
target_include_directories(gantry_linked_driver SYSTEM INTERFACE ${GANTRY_CUDA_INCLUDE})
target_compile_definitions(gantry_linked_driver INTERFACE CUDA_ENABLE_DEPRECATED)
target_link_libraries(gantry_linked_driver INTERFACE -L${stub_folder} -lcuda)
