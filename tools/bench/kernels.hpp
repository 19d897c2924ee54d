#pragma once

#include <cuda.h>

using Eight = void(const float*, float*, int, int, float, float, long long, double);

/// What the driver takes for such a kernel, with `n` for every number. It points into itself.
struct EightArguments {
  EightArguments(const float* from, float* to, int n)
      : in(from), out(to), step(n), b(n), c(static_cast<float>(n)), d(c), e(n), f(n) {}
  EightArguments(const EightArguments&) = delete;
  EightArguments& operator=(const EightArguments&) = delete;
  ~EightArguments() = default;

  const float* in;
  float* out;
  int step, b;
  float c, d;
  long long e;
  double f;
  void* pointers[8] = {&in, &out, &step, &b, &c, &d, &e, &f};
};

/// Launch `eight` and `chain` as the runtime API does.
void launch_with_chevrons(CUstream stream, const float* in, float* out, int step);
void chain_with_chevrons(CUstream stream, const float* in, float* out, int n);
