/* The launch calls of CUDA 2 and 3, checked, on top of cuLaunchKernel. For C and C++.
 *
 * Include it in every file that makes such calls, or compile them all with -include
 * gantry/legacy.h, and link gantry::legacy. A wrong launch prints why to standard error, launches
 * nothing, and returns CUDA_ERROR_INVALID_VALUE. */

#ifndef GANTRY_LEGACY_H
#define GANTRY_LEGACY_H

#include <cuda.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming) */

CUresult gantry_cuParamSetv(CUfunction function, int offset, const void* value, unsigned int size);
CUresult gantry_cuParamSeti(CUfunction function, int offset, unsigned int value);
CUresult gantry_cuParamSetf(CUfunction function, int offset, float value);
CUresult gantry_cuParamSetSize(CUfunction function, unsigned int size);
CUresult gantry_cuParamSetTexRef(CUfunction function, int unit, CUtexref texture);
CUresult gantry_cuFuncSetBlockShape(CUfunction function, int x, int y, int z);
CUresult gantry_cuFuncSetSharedSize(CUfunction function, unsigned int bytes);
CUresult gantry_cuLaunch(CUfunction function);
CUresult gantry_cuLaunchGrid(CUfunction function, int width, int height);
CUresult gantry_cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream);
CUresult gantry_cuCtxCreate(CUcontext* context, unsigned int flags, CUdevice device);

/* The driver's own, through which Gantry learns each kernel's parameters. */
CUresult gantry_cuModuleLoad(CUmodule* module, const char* path);
CUresult gantry_cuModuleLoadData(CUmodule* module, const void* image);
CUresult gantry_cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned int count,
                                   CUjit_option* options, void** values);
CUresult gantry_cuModuleLoadFatBinary(CUmodule* module, const void* image);
CUresult gantry_cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name);
CUresult gantry_cuModuleUnload(CUmodule module);

CUresult gantry_legacy_launch(CUfunction function, int width, int height, CUstream stream,
                              const char* file, int line);

#undef cuCtxCreate
#define cuCtxCreate gantry_cuCtxCreate
#define cuParamSetv gantry_cuParamSetv
#define cuParamSeti gantry_cuParamSeti
#define cuParamSetf gantry_cuParamSetf
#define cuParamSetSize gantry_cuParamSetSize
#define cuParamSetTexRef gantry_cuParamSetTexRef
#define cuFuncSetBlockShape gantry_cuFuncSetBlockShape
#define cuFuncSetSharedSize gantry_cuFuncSetSharedSize
#define cuLaunch gantry_cuLaunch
#define cuLaunchGrid gantry_cuLaunchGrid
#define cuLaunchGridAsync gantry_cuLaunchGridAsync
#define cuModuleLoad gantry_cuModuleLoad
#define cuModuleLoadData gantry_cuModuleLoadData
#define cuModuleLoadDataEx gantry_cuModuleLoadDataEx
#define cuModuleLoadFatBinary gantry_cuModuleLoadFatBinary
#define cuModuleGetFunction gantry_cuModuleGetFunction
#define cuModuleUnload gantry_cuModuleUnload

/* A call brings its line along. The name alone is still a function. */
#define gantry_cuLaunch(f) gantry_legacy_launch(f, 1, 1, 0, __FILE__, __LINE__)
#define gantry_cuLaunchGrid(f, w, h) gantry_legacy_launch(f, w, h, 0, __FILE__, __LINE__)
#define gantry_cuLaunchGridAsync(f, w, h, s) gantry_legacy_launch(f, w, h, s, __FILE__, __LINE__)

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
