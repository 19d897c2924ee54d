gantry_nvcc(kernels.ptx kernels.cu -ptx -arch=compute_75)
set(both -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_90,code=compute_90)
gantry_nvcc(kernels.o kernels.cu -c -O2 ${both} -Xcompiler=-fPIC)
add_custom_target(bench_kernels DEPENDS kernels.ptx kernels.o)

foreach(target launch_bench batch_bench)
  add_executable(${target} ${target}.cpp ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
  target_link_libraries(${target} PRIVATE gantry_cudart)
endforeach()

add_library(idle_driver MODULE idle_driver.cpp)
target_link_libraries(idle_driver PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(idle_driver SYSTEM PRIVATE ${GANTRY_CUDA_INCLUDE})
target_compile_features(idle_driver PRIVATE cxx_std_20)
target_compile_definitions(idle_driver PRIVATE DRY_RUN_LIBRARY="$<TARGET_FILE:gantry_dry_run>")
add_dependencies(idle_driver gantry_dry_run)

add_executable(launch_cost launch_cost.cpp)
add_dependencies(launch_cost idle_driver)
target_compile_definitions(launch_cost PRIVATE IDLE_DRIVER="$<TARGET_FILE:idle_driver>")

add_executable(legacy_bench legacy_bench.cpp)
target_link_libraries(legacy_bench PRIVATE gantry::legacy gantry_linked_driver)

add_executable(concurrent_bench concurrent_bench.cpp)
add_executable(thread_bench thread_bench.cpp)

add_executable(read_bench read_bench.cpp)

foreach(target launch_bench batch_bench launch_cost legacy_bench read_bench concurrent_bench thread_bench)
  add_dependencies(${target} bench_kernels)
  target_link_libraries(${target} PRIVATE gantry::gantry)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${target} PRIVATE BENCH_PTX="${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx"
    BENCH_OBJECT="${CMAKE_CURRENT_BINARY_DIR}/kernels.o")
endforeach()

# Compiled here only so that they stay right; host_bench.py times their compilation.
foreach(program small_bare small_gantry small_launch)
  add_library(${program} OBJECT ${program}.cpp)
  target_link_libraries(${program} PRIVATE gantry::gantry)
endforeach()

add_executable(compile_bench compile_bench.cpp)
target_link_libraries(compile_bench PRIVATE gantry_internals)
target_compile_definitions(compile_bench PRIVATE KERNEL_FILE="${PROJECT_SOURCE_DIR}/examples/specialise/block_sum.cu"
  PROGRAM="$<TARGET_FILE:gantry_program>")
add_dependencies(compile_bench gantry_program)

gantry_nvcc(cub.ptx cub.cu -ptx -arch=compute_90)
gantry_nvcc(cub_debug.ptx cub.cu -ptx -arch=compute_90 -G)
add_custom_target(bench USES_TERMINAL VERBATIM DEPENDS cub.ptx cub_debug.ptx
  COMMAND read_bench cub.ptx cub_debug.ptx
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/inspect_bench.py $<TARGET_FILE:gantry_program>
          ${GANTRY_CUOBJDUMP} ${GANTRY_CUBLAS} ${PROJECT_SOURCE_DIR}/ptx/row_filter.ptx
  COMMAND compile_bench
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/host_bench.py $<TARGET_FILE:launch_cost>
          ${CMAKE_CXX_COMPILER} -I${PROJECT_SOURCE_DIR}/include -I${GANTRY_PFR_INCLUDE} -I${GANTRY_CUDA_INCLUDE})
