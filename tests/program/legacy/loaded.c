/* Finds the driver as the first argument says, by dlsym or by cuGetProcAddress, and leaves a
 * parameter unset. */

#include <dlfcn.h>

#include <cudaTypedefs.h>

static void* driver;
static PFN_cuGetProcAddress_v12000 get;

static void* find(const char* name, int version) {
  void* address = 0;
  if (!get) return dlsym(driver, name);
  get(name, &address, version, 0, 0);
  return address;
}

#define CALL(name, version) ((PFN_##name##_v##version)find(#name, version))

int main(int argc, char** argv) {
  CUcontext context;
  CUmodule module;
  CUfunction f;
  CUdeviceptr out;
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver || !dlsym(RTLD_NEXT, "puts")) return 3;
  if (argv[1][0] == 'g') get = (PFN_cuGetProcAddress_v12000)dlsym(driver, "cuGetProcAddress_v2");
  CALL(cuInit, 2000)(0);
  CALL(cuDevicePrimaryCtxRetain, 7000)(&context, 0);
  CALL(cuCtxSetCurrent, 4000)(context);
  ((PFN_cuMemAlloc_v3020)dlsym(driver, "cuMemAlloc_v2"))(&out, 16);
  CALL(cuModuleLoad, 2000)(&module, argv[argc - 1]);
  CALL(cuModuleGetFunction, 2000)(&f, module, "scale");
  CALL(cuParamSetv, 2000)(f, 0, &out, 8);
  CALL(cuParamSetf, 2000)(f, 8, 1);
  CALL(cuParamSetSize, 2000)(f, 16);
  CALL(cuFuncSetBlockShape, 2000)(f, 1, 1, 1);
  return CALL(cuLaunch, 2000)(f);
}
