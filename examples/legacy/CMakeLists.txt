# row_filter_ported.c is what gantry port makes of row_filter_2010.c.
foreach(variant 2010 32 ported)
  add_executable(row_filter_${variant} main.c row_filter_${variant}.c)
  target_link_libraries(row_filter_${variant} PRIVATE gantry_linked_driver)
  target_compile_definitions(row_filter_${variant} PRIVATE KERNEL_FILE="${PROJECT_SOURCE_DIR}/ptx/row_filter.ptx")
  target_compile_options(row_filter_${variant} PRIVATE -g -Wno-sign-conversion -Wno-conversion)
endforeach()
