set(cubins "")
foreach(number IN LISTS GANTRY_ARCHITECTURES)
  math(EXPR generation "${number} / 10")
  gantry_nvcc(row_filter.sm_${generation}x.cubin ${PROJECT_SOURCE_DIR}/ptx/row_filter.cu -cubin -arch=sm_${number})
  list(APPEND cubins row_filter.sm_${generation}x.cubin)
endforeach()

add_executable(row_filter main.cpp pgm.cpp stack.cpp ${cubins})
target_link_libraries(row_filter PRIVATE gantry::gantry gantry::dry_run)
target_compile_definitions(row_filter PRIVATE
  KERNEL_FOLDER="${PROJECT_SOURCE_DIR}/ptx" CUBIN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
