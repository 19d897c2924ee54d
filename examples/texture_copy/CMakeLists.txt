add_library(image_copier STATIC copier.cpp)
gantry_add_kernels(image_copier FILES copy.cu)

add_executable(texture_copy main.cpp)
target_link_libraries(texture_copy PRIVATE image_copier)
