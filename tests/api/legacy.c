#include <gantry/legacy.h>

int use_legacy(const char* path);

/* Returns the number of calls that did not answer as they should. */
int use_legacy(const char* path) {
  static const char code[] = ".version 8.0 .target sm_75 .address_size 64 .entry k(.param .u32 n, .param .f32 x) { ret; }";
  CUcontext context;
  CUmodule module;
  CUfunction k = NULL;
  const float x = 2;
  int wrong = cuCtxCreate(&context, 0, 0) != CUDA_SUCCESS;
  wrong += cuModuleLoad(&module, path) || cuModuleUnload(module);
  wrong += cuModuleLoadFatBinary(&module, code) || cuModuleUnload(module);
  wrong += cuModuleLoadDataEx(&module, code, 0, NULL, NULL) || cuModuleUnload(module);
  wrong += cuModuleLoadData(&module, code) || cuModuleGetFunction(&k, module, "k");
  wrong += cuParamSeti(k, 0, 1) || cuParamSetf(k, 4, x) || cuParamSetv(k, 4, &x, 4) || cuParamSetSize(k, 8);
  wrong += cuParamSetTexRef(k, CU_PARAM_TR_DEFAULT, NULL) != CUDA_ERROR_INVALID_VALUE;
  wrong += cuFuncSetBlockShape(k, 1, 1, 1) || cuFuncSetSharedSize(k, 0);
  wrong += cuLaunch(k) || cuLaunchGrid(k, 1, 1) || cuLaunchGridAsync(k, 1, 1, NULL);
  wrong += (cuLaunch)(k) || (cuLaunchGrid)(k, 1, 1) || (cuLaunchGridAsync)(k, 1, 1, NULL);
  return wrong;
}
