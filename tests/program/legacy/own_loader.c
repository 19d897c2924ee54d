/* A program that has no cuda.h: it declares the driver itself, and loads it. */

#include <dlfcn.h>
#include <stdio.h>

typedef enum { CUDA_SUCCESS } CUresult;
typedef void *CUcontext, *CUmodule, *CUfunction;
typedef unsigned long long CUdeviceptr;

static CUresult (*cuInit)(unsigned);
static CUresult (*cuDevicePrimaryCtxRetain)(CUcontext*, int);
static CUresult (*cuCtxSetCurrent)(CUcontext);
static CUresult (*cuMemAlloc_v2)(CUdeviceptr*, size_t);
static CUresult (*cuMemsetD32_v2)(CUdeviceptr, unsigned, size_t);
static CUresult (*cuMemcpyDtoH_v2)(void*, CUdeviceptr, size_t);
static CUresult (*cuModuleLoad)(CUmodule*, const char*);
static CUresult (*cuModuleGetFunction)(CUfunction*, CUmodule, const char*);
static CUresult (*cuParamSetv)(CUfunction, int, void*, unsigned);
static CUresult (*cuParamSeti)(CUfunction, int, unsigned);
static CUresult (*cuParamSetf)(CUfunction, int, float);
static CUresult (*cuParamSetSize)(CUfunction, unsigned);
static CUresult (*cuFuncSetBlockShape)(CUfunction, int, int, int);
static CUresult (*cuLaunchGrid)(CUfunction, int, int);

#ifdef WITH_GANTRY
#define GANTRY_LEGACY_OWN_DRIVER
#include <gantry/legacy.h>
#endif

#define LOAD(name) *(void**)&name = dlsym(driver, #name)

int main(int argc, char** argv) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
  CUcontext context;
  CUmodule module;
  CUfunction f;
  CUdeviceptr d_out;
  unsigned out[4];
  LOAD(cuInit), LOAD(cuDevicePrimaryCtxRetain), LOAD(cuCtxSetCurrent), LOAD(cuMemAlloc_v2);
  LOAD(cuMemsetD32_v2), LOAD(cuMemcpyDtoH_v2), LOAD(cuModuleLoad), LOAD(cuModuleGetFunction);
  LOAD(cuParamSetv), LOAD(cuParamSeti), LOAD(cuParamSetf), LOAD(cuParamSetSize);
  LOAD(cuFuncSetBlockShape), LOAD(cuLaunchGrid);

  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context)) return 2;
  if (cuMemAlloc_v2(&d_out, sizeof out) || cuMemsetD32_v2(d_out, 0, 4)) return 2;
  if (cuModuleLoad(&module, argv[argc - 1]) || cuModuleGetFunction(&f, module, "scale")) return 2;
  cuParamSetv(f, 0, &d_out, argc > 2 ? 4 : 8);
  cuParamSeti(f, 8, 5);
  cuParamSetf(f, 12, 2);
  cuParamSetSize(f, 16);
  cuFuncSetBlockShape(f, 4, 1, 1);
  if (cuLaunchGrid(f, 3, 1) || cuMemcpyDtoH_v2(out, d_out, sizeof out)) return 1;
  printf("%u %u %u %u\n", out[0], out[1], out[2], out[3]);
  return 0;
}
