#ifndef ROW_FILTER_H
#define ROW_FILTER_H

#include <stdio.h>
#include <stdlib.h>

#include <cuda.h>

#define CU_SAFE_CALL(call) do {                                             \
    CUresult err = call;                                                    \
    if (err != CUDA_SUCCESS) {                                              \
        fprintf(stderr, "CUDA error %d at %s:%d\n", err, __FILE__, __LINE__); \
        exit(2);                                                            \
    }                                                                       \
} while (0)

typedef struct { int width, height, depth, row_pitch, slice_pitch; } Volume;

/* Filters each slice of a volume, with the taps that belong to it. */
void filter_slices(CUcontext context, CUmodule module, CUdeviceptr d_in, CUdeviceptr d_out,
                   Volume volume, int radius, float taps[][15]);

#endif
