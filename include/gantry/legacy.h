/** @file
 * The launch calls of CUDA 2 and 3, checked, on top of cuLaunchKernel. For C and C++.
 *
 * Include it in every file that makes such calls, or compile them all with -include
 * gantry/legacy.h, and link gantry::legacy. A wrong launch prints why to standard error, launches
 * nothing, and returns CUDA_ERROR_INVALID_VALUE. A suspect one prints a warning, and is launched.
 *
 * A project that declares the driver in a header of its own includes this one after it.
 *
 * It redirects cuParamSetv, cuParamSeti, cuParamSetf, cuParamSetSize, cuParamSetTexRef,
 * cuFuncSetBlockShape, cuFuncSetSharedSize, cuLaunch, cuLaunchGrid and cuLaunchGridAsync, which
 * keep the meaning that cuda.h gives them. It also sees modules being loaded, to learn their
 * kernels. Any thread may make these calls, and none of them throws. */

/* The names below are reached only through the driver's own, so the reference leaves them out. */
/** @cond */

#ifndef GANTRY_LEGACY_H
#define GANTRY_LEGACY_H

/* Variadic macros are an extension in C89. */
#if defined(__GNUC__) && !defined(__cplusplus)
#pragma GCC system_header
#endif

#if !defined(CUDA_VERSION) && !defined(__cuda_cuda_h__) && !defined(GANTRY_LEGACY_OWN_DRIVER)
#include <cuda.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming) */

/* The handles are spelled out, since a project's own header may lack their typedefs. */
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;
struct CUtexref_st;

CUresult gantry_cuParamSetv(struct CUfunc_st* function, int offset, const void* value,
                            unsigned int size);
CUresult gantry_cuParamSeti(struct CUfunc_st* function, int offset, unsigned int value);
CUresult gantry_cuParamSetf(struct CUfunc_st* function, int offset, float value);
CUresult gantry_cuParamSetSize(struct CUfunc_st* function, unsigned int size);
CUresult gantry_cuParamSetTexRef(struct CUfunc_st* function, int unit, struct CUtexref_st* texture);
CUresult gantry_cuFuncSetBlockShape(struct CUfunc_st* function, int x, int y, int z);
CUresult gantry_cuFuncSetSharedSize(struct CUfunc_st* function, unsigned int bytes);
CUresult gantry_cuLaunch(struct CUfunc_st* function);
CUresult gantry_cuLaunchGrid(struct CUfunc_st* function, int width, int height);
CUresult gantry_cuLaunchGridAsync(struct CUfunc_st* function, int width, int height,
                                  struct CUstream_st* stream);

/* The driver's own, through which Gantry learns each kernel's parameters. */
CUresult gantry_cuModuleLoad(struct CUmod_st** module, const char* path);
CUresult gantry_cuModuleLoadData(struct CUmod_st** module, const void* image);
CUresult gantry_cuModuleLoadFatBinary(struct CUmod_st** module, const void* image);
CUresult gantry_cuModuleGetFunction(struct CUfunc_st** function, struct CUmod_st* module,
                                    const char* name);
CUresult gantry_cuModuleUnload(struct CUmod_st* module);

CUresult gantry_legacy_launch(struct CUfunc_st* function, int width, int height,
                              struct CUstream_st* stream, const char* file, int line);

#ifdef __CUDA_API_PTSZ /* This is NVIDIA's cuda.h. */

CUresult gantry_cuCtxCreate(CUcontext* context, unsigned int flags, CUdevice device);
CUresult gantry_cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned int count,
                                   CUjit_option* options, void** values);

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

/* CUDA 13 gave cuCtxCreate a fourth parameter, and a call may have either number. */
#define GANTRY_EXPANDED(call) call
#define GANTRY_FIFTH(a, b, c, d, fifth, ...) fifth
#define gantry_cuCtxCreate(...) \
  GANTRY_EXPANDED(GANTRY_FIFTH(__VA_ARGS__, cuCtxCreate_v4, (gantry_cuCtxCreate), 0))(__VA_ARGS__)

#else /* Only calls change, so that a loader can still declare and fill its pointers. */

#define GANTRY_FUNCTION(f) ((struct CUfunc_st*)(f))
#undef cuParamSetv
#define cuParamSetv(f, at, p, n) gantry_cuParamSetv(GANTRY_FUNCTION(f), at, p, n)
#undef cuParamSeti
#define cuParamSeti(f, at, n) gantry_cuParamSeti(GANTRY_FUNCTION(f), at, n)
#undef cuParamSetf
#define cuParamSetf(f, at, x) gantry_cuParamSetf(GANTRY_FUNCTION(f), at, x)
#undef cuParamSetSize
#define cuParamSetSize(f, n) gantry_cuParamSetSize(GANTRY_FUNCTION(f), n)
#undef cuParamSetTexRef
#define cuParamSetTexRef(f, unit, t) \
  gantry_cuParamSetTexRef(GANTRY_FUNCTION(f), unit, (struct CUtexref_st*)(t))
#undef cuFuncSetBlockShape
#define cuFuncSetBlockShape(f, x, y, z) gantry_cuFuncSetBlockShape(GANTRY_FUNCTION(f), x, y, z)
#undef cuFuncSetSharedSize
#define cuFuncSetSharedSize(f, n) gantry_cuFuncSetSharedSize(GANTRY_FUNCTION(f), n)
#undef cuModuleLoad
#define cuModuleLoad(m, path) gantry_cuModuleLoad((struct CUmod_st**)(m), path)
#undef cuModuleLoadData
#define cuModuleLoadData(m, image) gantry_cuModuleLoadData((struct CUmod_st**)(m), image)
#undef cuModuleGetFunction
#define cuModuleGetFunction(f, m, name) \
  gantry_cuModuleGetFunction((struct CUfunc_st**)(f), (struct CUmod_st*)(m), name)
#undef cuModuleUnload
#define cuModuleUnload(m) gantry_cuModuleUnload((struct CUmod_st*)(m))
#undef cuLaunch
#define cuLaunch(f) cuLaunchGridAsync(f, 1, 1, 0)
#undef cuLaunchGrid
#define cuLaunchGrid(f, w, h) cuLaunchGridAsync(f, w, h, 0)
#undef cuLaunchGridAsync
#define cuLaunchGridAsync(f, w, h, s) \
  gantry_legacy_launch(GANTRY_FUNCTION(f), w, h, (struct CUstream_st*)(s), __FILE__, __LINE__)

#endif

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif

/** @endcond */
