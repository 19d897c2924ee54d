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
#endif
}
