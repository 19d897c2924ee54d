/* Runs one variant of filter_slices, and compares its result with the CPU's. */

#include "row_filter.h"

enum { WIDTH = 100, HEIGHT = 20, DEPTH = 3, RADIUS = 7 };

static float in[DEPTH][HEIGHT][WIDTH], out[DEPTH][HEIGHT][WIDTH], taps[DEPTH][15];

/* The samples and taps are small whole numbers, so the sums are exact. */
static int is_right(int z, int y, int x)
{
    float sum = 0;
    for (int k = -RADIUS; k <= RADIUS; k++) {
        int at = x + k < 0 ? 0 : x + k >= WIDTH ? WIDTH - 1 : x + k;
        sum += taps[z][k + RADIUS] * in[z][y][at];
    }
    return sum == out[z][y][x];
}

int main(void)
{
    const Volume volume = {WIDTH, HEIGHT, DEPTH, WIDTH, WIDTH * HEIGHT};
    const int count = DEPTH * HEIGHT * WIDTH;
    CUcontext context;
    CUmodule module;
    CUdeviceptr d_in, d_out;
    int wrong = 0;

    for (int i = 0; i < count; i++) in[i / WIDTH / HEIGHT][i / WIDTH % HEIGHT][i % WIDTH] = (float)(i * 7 % 23);
    for (int i = 0; i < DEPTH * 15; i++) taps[i / 15][i % 15] = (float)(i % 4);

    CU_SAFE_CALL(cuInit(0));
    CU_SAFE_CALL(cuDevicePrimaryCtxRetain(&context, 0));
    CU_SAFE_CALL(cuCtxSetCurrent(context));
    CU_SAFE_CALL(cuModuleLoad(&module, KERNEL_FILE));
    CU_SAFE_CALL(cuMemAlloc(&d_in, sizeof(in)));
    CU_SAFE_CALL(cuMemAlloc(&d_out, sizeof(out)));
    CU_SAFE_CALL(cuMemcpyHtoD(d_in, in, sizeof(in)));
    filter_slices(context, module, d_in, d_out, volume, RADIUS, taps);
    CU_SAFE_CALL(cuMemcpyDtoH(out, d_out, sizeof(out)));

    for (int i = 0; i < count; i++) wrong += !is_right(i / WIDTH / HEIGHT, i / WIDTH % HEIGHT, i % WIDTH);
    puts(wrong == 0 ? "The result agrees with the CPU's." : "The result is wrong.");
    return wrong != 0;
}
