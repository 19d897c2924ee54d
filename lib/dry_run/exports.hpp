#pragma once

#include "driver/api.hpp"

// Versions of driver functions that the dry-run driver has, and a newer cuda.h no longer declares.
extern "C" {
CUresult CUDAAPI cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device);
CUresult CUDAAPI cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status,
                                           cuuint64_t* id, CUgraph* graph,
                                           const CUgraphNode** dependencies, size_t* count);

// And those that an older one does not declare yet.
#if CUDA_VERSION < 12030
CUresult CUDAAPI cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode* from,
                                           const CUgraphNode* to, const CUgraphEdgeData* edges,
                                           size_t count);
CUresult CUDAAPI cuFuncGetName(const char** name, CUfunction function);
#endif
#if CUDA_VERSION < 12040
CUresult CUDAAPI cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset,
                                    size_t* size);
CUresult CUDAAPI cuFuncLoad(CUfunction function);
CUresult CUDAAPI cuCtxFromGreenCtx(CUcontext* context, CUgreenCtx green);
CUresult CUDAAPI cuDevResourceGenerateDesc(CUdevResourceDesc* description, CUdevResource* resources,
                                           unsigned count);
CUresult CUDAAPI cuDevSmResourceSplitByCount(CUdevResource* groups, unsigned* count,
                                             const CUdevResource* whole, CUdevResource* rest,
                                             unsigned flags, unsigned least);
CUresult CUDAAPI cuDeviceGetDevResource(CUdevice device, CUdevResource* resource,
                                        CUdevResourceType type);
CUresult CUDAAPI cuGreenCtxCreate(CUgreenCtx* green, CUdevResourceDesc description, CUdevice device,
                                  unsigned flags);
CUresult CUDAAPI cuGreenCtxDestroy(CUgreenCtx green);
CUresult CUDAAPI cuGreenCtxGetDevResource(CUgreenCtx green, CUdevResource* resource,
                                          CUdevResourceType type);
#endif
#if CUDA_VERSION < 12050
CUresult CUDAAPI cuStreamGetCtx_v2(CUstream stream, CUcontext* root, CUgreenCtx* green);
#endif
}
