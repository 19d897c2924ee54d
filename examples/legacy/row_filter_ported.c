#include "row_filter.h"

void filter_slices(CUcontext context, CUmodule module, CUdeviceptr d_in, CUdeviceptr d_out,
                   Volume volume, int radius, float taps[][15])
{
    CUfunction filter;
    CUdeviceptr d_taps;
    int slice;

    CU_SAFE_CALL(cuCtxPushCurrent(context));
    CU_SAFE_CALL(cuModuleGetFunction(&filter, module, "row_filter"));
    CU_SAFE_CALL(cuModuleGetGlobal(&d_taps, NULL, module, "taps"));

    for (slice = 0; slice < volume.depth; slice++) {
        size_t start = slice * volume.slice_pitch * sizeof(float);
        CU_SAFE_CALL(cuMemcpyHtoD(d_taps, taps[slice], sizeof(taps[slice])));

        void *d_in_arg = (void *)(size_t)(d_in + start);
        void *d_out_arg = (void *)(size_t)(d_out + start);
        void *args[] = {&d_in_arg, &d_out_arg, &volume, &radius};

        /* One slice, in strips of eight rows. */
        CU_SAFE_CALL(cuLaunchKernel(filter, 1, (volume.height + 7) / 8, 1, 32, 8, 1,
                                    0, NULL, args, NULL));
    }
    CU_SAFE_CALL(cuCtxSynchronize());
    CU_SAFE_CALL(cuCtxPopCurrent(NULL));
}
