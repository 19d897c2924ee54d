add_executable(embedded main.cpp)
gantry_add_kernels(embedded FILES particles.cu)
