add_subdirectory(row_filter)
add_subdirectory(embedded)
add_subdirectory(heat)
add_subdirectory(specialise)
