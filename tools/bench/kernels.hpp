#pragma once

#include <cuda.h>

using Eight = void(const float*, float*, int, int, float, float, long long, double);

/// Launch `eight` and `chain` as the runtime API does.
void launch_with_chevrons(CUstream stream, const float* in, float* out, int step);
void chain_with_chevrons(CUstream stream, const float* in, float* out, int n);
