/* As written for a 32-bit GPU. Today it ends in a bare error 700, which gantry run explains. */

#include "row_filter.h"

void filter_slices(CUcontext context, CUmodule module, CUdeviceptr d_in, CUdeviceptr d_out,
                   Volume volume, int radius, float taps[][15])
{
    CUfunction filter;
    CUdeviceptr d_taps;

    CU_SAFE_CALL(cuCtxPushCurrent(context));
    CU_SAFE_CALL(cuModuleGetFunction(&filter, module, "row_filter"));
    CU_SAFE_CALL(cuModuleGetGlobal(&d_taps, NULL, module, "taps"));
    CU_SAFE_CALL(cuMemcpyHtoD(d_taps, taps[0], sizeof(taps[0])));

    CU_SAFE_CALL(cuParamSeti(filter, 0, d_in));
    CU_SAFE_CALL(cuParamSeti(filter, 4, d_out));
    CU_SAFE_CALL(cuParamSetv(filter, 8, &volume, sizeof(volume)));
    CU_SAFE_CALL(cuParamSeti(filter, 28, radius));
    CU_SAFE_CALL(cuParamSetSize(filter, 32));
    CU_SAFE_CALL(cuFuncSetBlockShape(filter, 32, 8, 1));
    CU_SAFE_CALL(cuLaunchGrid(filter, volume.depth, (volume.height + 7) / 8));

    CU_SAFE_CALL(cuCtxSynchronize());
    CU_SAFE_CALL(cuCtxPopCurrent(NULL));
}
