#pragma once

#include <cudaTypedefs.h>

// The driver may be newer than the toolkit. These are the types that older headers lack.

#if CUDA_VERSION < 12030
struct CUgraphEdgeData {
  unsigned char from_port, to_port, type, reserved[5];
};
using PFN_cuGraphAddDependencies_v12030 = CUresult(CUDAAPI*)(CUgraph, const CUgraphNode*,
                                                             const CUgraphNode*,
                                                             const CUgraphEdgeData*, size_t);
using PFN_cuFuncGetName_v12030 = CUresult(CUDAAPI*)(const char**, CUfunction);
#endif

#if CUDA_VERSION < 12040
using CUgreenCtx = struct CUgreenCtx_st*;
using CUdevResourceDesc = struct CUdevResourceDesc_st*;
enum CUdevResourceType { CU_DEV_RESOURCE_TYPE_INVALID = 0, CU_DEV_RESOURCE_TYPE_SM = 1 };
enum CUgreenCtxCreate_flags { CU_GREEN_CTX_DEFAULT_STREAM = 1 };
struct CUdevResource {
  CUdevResourceType type;
  unsigned char reserved[92];
  struct {
    unsigned smCount;
    unsigned char reserved[44];
  } sm;
};
using PFN_cuCtxFromGreenCtx_v12040 = CUresult(CUDAAPI*)(CUcontext*, CUgreenCtx);
using PFN_cuDevResourceGenerateDesc_v12040 = CUresult(CUDAAPI*)(CUdevResourceDesc*, CUdevResource*,
                                                                unsigned);
using PFN_cuDevSmResourceSplitByCount_v12040 = CUresult(CUDAAPI*)(CUdevResource*, unsigned*,
                                                                  const CUdevResource*,
                                                                  CUdevResource*, unsigned,
                                                                  unsigned);
using PFN_cuDeviceGetDevResource_v12040 = CUresult(CUDAAPI*)(CUdevice, CUdevResource*,
                                                             CUdevResourceType);
using PFN_cuFuncGetParamInfo_v12040 = CUresult(CUDAAPI*)(CUfunction, size_t, size_t*, size_t*);
using PFN_cuFuncLoad_v12040 = CUresult(CUDAAPI*)(CUfunction);
using PFN_cuGreenCtxCreate_v12040 = CUresult(CUDAAPI*)(CUgreenCtx*, CUdevResourceDesc, CUdevice,
                                                       unsigned);
using PFN_cuGreenCtxDestroy_v12040 = CUresult(CUDAAPI*)(CUgreenCtx);
using PFN_cuGreenCtxGetDevResource_v12040 = CUresult(CUDAAPI*)(CUgreenCtx, CUdevResource*,
                                                               CUdevResourceType);
#endif

#if CUDA_VERSION < 12050
using PFN_cuStreamGetCtx_v12050 = CUresult(CUDAAPI*)(CUstream, CUcontext*, CUgreenCtx*);
#endif
