#include "row_filter.h"

#define ALIGN_UP(offset, alignment) \
    (offset) = ((offset) + (alignment) - 1) & ~((alignment) - 1)

void filter_slices(CUcontext context, CUmodule module, CUdeviceptr d_in, CUdeviceptr d_out,
                   Volume volume, int radius, float taps[][15])
{
    CUfunction filter;
    CUdeviceptr d_taps;
    void *ptr;
    int slice, offset;

    CU_SAFE_CALL(cuCtxPushCurrent(context));
    CU_SAFE_CALL(cuModuleGetFunction(&filter, module, "row_filter"));
    CU_SAFE_CALL(cuModuleGetGlobal(&d_taps, NULL, module, "taps"));
    CU_SAFE_CALL(cuFuncSetBlockShape(filter, 32, 8, 1));

    for (slice = 0; slice < volume.depth; slice++) {
        size_t start = slice * volume.slice_pitch * sizeof(float);
        CU_SAFE_CALL(cuMemcpyHtoD(d_taps, taps[slice], sizeof(taps[slice])));

        offset = 0;
        ptr = (void *)(size_t)(d_in + start);
        CU_SAFE_CALL(cuParamSetv(filter, offset, &ptr, sizeof(ptr)));
        offset += sizeof(ptr);
        ptr = (void *)(size_t)(d_out + start);
        ALIGN_UP(offset, __alignof(ptr));
        CU_SAFE_CALL(cuParamSetv(filter, offset, &ptr, sizeof(ptr)));
        offset += sizeof(ptr);
        ALIGN_UP(offset, __alignof(volume));
        CU_SAFE_CALL(cuParamSetv(filter, offset, &volume, sizeof(volume)));
        offset += sizeof(volume);
        ALIGN_UP(offset, __alignof(radius));
        CU_SAFE_CALL(cuParamSeti(filter, offset, radius));
        offset += sizeof(radius);
        CU_SAFE_CALL(cuParamSetSize(filter, offset));

        /* One slice, in strips of eight rows. */
        CU_SAFE_CALL(cuLaunchGrid(filter, 1, (volume.height + 7) / 8));
    }
    CU_SAFE_CALL(cuCtxSynchronize());
    CU_SAFE_CALL(cuCtxPopCurrent(NULL));
}
