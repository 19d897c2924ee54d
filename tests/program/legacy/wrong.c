/* One wrong launch for each first argument, made twice. */

#include "rig.h"

int main(int argc, char** argv) {
  const char fault = argv[1][0];
  CUfunction f, gather;
  CUresult result = CUDA_SUCCESS;
  size_t size = 12;
  void* packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &d_out, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CUdeviceptr buffer[2] = {0, 0};
  int i;
  start(argv[argc - 1]);
  cuModuleGetFunction(&f, module, "scale");
  cuModuleGetFunction(&gather, module, "gather");
  buffer[0] = d_out;
  packed[1] = buffer;

  if (fault == 'h') cuParamSeti(f, 0, (unsigned)d_out); else cuParamSetv(f, 0, &d_out, 8);
  if (fault == 'f') cuParamSetf(f, 8, 1); else if (fault != 'u') cuParamSeti(f, 8, 1);
  cuParamSetf(f, 12, 1);
  cuParamSetSize(f, fault == 's' ? 12 : 16);
  cuFuncSetBlockShape(f, 1, 1, 1);
  if (fault == 'p') cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, 0, 0, packed);
  if (fault == '4') {
    f = gather;
    cuParamSeti(f, 0, 1);
    cuParamSetv(f, 4, &d_out, 8);
    cuParamSetv(f, 12, &d_in, 8);
    cuParamSetv(f, 20, &size, 8);
    cuParamSetSize(f, 28);
    cuFuncSetBlockShape(f, 1, 1, 1);
  }
  if (fault == 't') {
    cuModuleGetFunction(&f, module, "_Z7mangledPjj");
    cuParamSetv(f, 0, buffer, sizeof buffer);
    cuParamSetSize(f, sizeof buffer);
    cuFuncSetBlockShape(f, 1, 1, 1);
  }
  for (i = 0; i < 2; ++i) result = cuLaunchGrid(f, 1, 1); /* the launch */
  printf("%d\n", (int)result);
  return 7;
}
