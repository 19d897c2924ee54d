// Gantry, the runtime API and cuBLAS in one process. Each side's kernels use the other's stream and
// pitched memory, whichever side starts first.
//
// usage: with_cublas [--runtime-first]

#include <cstdio>

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "ramp.gantry.hpp"

namespace {

constexpr int size = 50;

template <class Status>
void check(Status status) {
  if (status != Status{})
    throw std::runtime_error("the runtime or cuBLAS failed with " + std::to_string(status));
}

/// Sets `a` to a ramp, has cuBLAS square it into `b`, and adds the ramp to that.
bool is_right(const kernels::ramp::Kernels& gpu, cublasHandle_t blas, cudaStream_t stream,
              gantry::PitchedView<float> a, gantry::PitchedView<float> b) {
  const auto pitch = [](gantry::PitchedView<float> view) {
    return static_cast<int>(view.pitch_bytes() / sizeof(float));
  };
  const gantry::LaunchConfig rows = gantry::cover({size, size}, 64);
  const float one = 1;
  const float zero = 0;
  check(
      cudaMemset2DAsync(a.ptr().native(), a.pitch_bytes(), 0, size * sizeof(float), size, stream));
  gpu.add_ramp(stream, rows, a, pitch(a), size);
  check(cublasSetStream(blas, stream));
  check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, size, size, size, &one, a.ptr().native(),
                    pitch(a), a.ptr().native(), pitch(a), &zero, b.ptr().native(), pitch(b)));
  gpu.add_ramp(stream, rows, b, pitch(b), size);

  for (int i = 0; const float value : b.to_vector(stream)) {
    const int x = i % size;
    const int y = i++ / size;
    int expected = x + y;
    for (int k = 0; k < size; ++k) expected += (y + k) * (k + x);
    if (value != static_cast<float>(expected)) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** /*argv*/) try {
  const bool runtime_first = argc > 1 && cudaFree(nullptr) == cudaSuccess;
  const auto context = runtime_first ? gantry::Context::current() : gantry::Context::primary(0);
  const auto gpu = kernels::ramp::load(context);
  const gantry::Stream our_stream{context};
  gantry::PitchedBuffer<float> ours{context, size, size};

  cublasHandle_t blas = nullptr;
  cudaStream_t their_stream = nullptr;
  void* memory = nullptr;
  std::size_t pitch = 0;
  check(cublasCreate(&blas));
  check(cudaStreamCreate(&their_stream));
  check(cudaMallocPitch(&memory, &pitch, size * sizeof(float), size));
  const gantry::PitchedView<float> theirs{context, gantry::device_ptr<float>(memory), pitch, size,
                                          size};

  const bool right = is_right(gpu, blas, their_stream, ours.view(), theirs) &&
                     is_right(gpu, blas, our_stream.native(), theirs, ours.view());
  std::printf("With %s first, the results are %s.\n", runtime_first ? "the runtime" : "Gantry",
              right ? "right" : "WRONG");
  check(cublasDestroy(blas));
  check(cudaStreamDestroy(their_stream));
  check(cudaFree(memory));
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
