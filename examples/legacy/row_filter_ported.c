#include "row_filter.h"

#define ALIGN_UP(offset, alignment) \
    (offset) = ((offset) + (alignment) - 1) & ~((alignment) - 1)

void filter_slices(CUcontext context, CUmodule module, CUdeviceptr d_in, CUdeviceptr d_out,
                   Volume volume, int radius, float taps[][15])
{
    struct {
        void *d_in;
        void *d_out;
        Volume volume;
        int radius;
    } filter_args = {0};
    void *filter_params[] = {&filter_args.d_in, &filter_args.d_out, &filter_args.volume,
                             &filter_args.radius};
    CUfunction filter;
    CUdeviceptr d_taps;
    void *ptr;
    int slice;

    CU_SAFE_CALL(cuCtxPushCurrent(context));
    CU_SAFE_CALL(cuModuleGetFunction(&filter, module, "row_filter"));
    CU_SAFE_CALL(cuModuleGetGlobal(&d_taps, NULL, module, "taps"));

    for (slice = 0; slice < volume.depth; slice++) {
        size_t start = slice * volume.slice_pitch * sizeof(float);
        CU_SAFE_CALL(cuMemcpyHtoD(d_taps, taps[slice], sizeof(taps[slice])));

        ptr = (void *)(size_t)(d_in + start);
        filter_args.d_in = ptr;
        ptr = (void *)(size_t)(d_out + start);
        filter_args.d_out = ptr;
        filter_args.volume = volume;
        filter_args.radius = radius;

        /* One slice, in strips of eight rows. */
        CU_SAFE_CALL(cuLaunchKernel(filter, 1, (volume.height + 7) / 8, 1,
                                    32, 8, 1,
                                    0, NULL, filter_params, NULL));
    }
    CU_SAFE_CALL(cuCtxSynchronize());
    CU_SAFE_CALL(cuCtxPopCurrent(NULL));
}
