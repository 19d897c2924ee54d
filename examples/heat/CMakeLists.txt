add_executable(heat main.cpp)
gantry_add_kernels(heat FILES heat.cu)
