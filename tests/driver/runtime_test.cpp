#include <cuda_runtime_api.h>

#include "support/rig.hpp"

using namespace gantry;
using support::one_thread;

#if WITH_CUBLAS
#include <cublas_v2.h>
#endif

namespace {

void share_both_ways(const support::Rig& rig) {
  const auto store = rig.module.kernel<void(int*, int)>("slow_store");
  int* theirs = nullptr;
  cudaStream_t their_stream = nullptr;
  REQUIRE(cudaMalloc(reinterpret_cast<void**>(&theirs), sizeof(int)) == cudaSuccess);
  REQUIRE(cudaStreamCreate(&their_stream) == cudaSuccess);
  CHECK(Context::current() == rig.context);

  store(their_stream, one_thread, device_ptr(theirs), 11);
  CHECK(View{rig.context, device_ptr(theirs), 1}.to_vector(their_stream) == std::vector{11});

  Buffer<int> ours{rig.context, 1};
  int value = 0;
  store(rig.stream, one_thread, ours, 12);
  CHECK(cudaMemcpyAsync(&value, ours.ptr().native(), sizeof value, cudaMemcpyDefault,
                        rig.stream.native()) == cudaSuccess);
  rig.stream.synchronize();
  CHECK(value == 12);
  CHECK(cudaStreamDestroy(their_stream) == cudaSuccess);
  CHECK(cudaFree(theirs) == cudaSuccess);
}

}  // namespace

TEST_CASE("Mistake 21: streams and memory are shared with the runtime API, if Gantry starts first",
          "[gpu]") {
  share_both_ways({});
}

TEST_CASE("Mistake 21: streams and memory are shared with the runtime API, if that starts first",
          "[gpu]") {
  const bool started = cudaFree(nullptr) == cudaSuccess;
  share_both_ways({});
  CHECK(started);
  // Gantry has let go, and the runtime's context is still there.
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, 4) == cudaSuccess);
}

TEST_CASE_METHOD(support::Rig,
                 "Mistake 21: cuBLAS works on Gantry's memory, in order on its stream", "[gpu]") {
#if WITH_CUBLAS
  void* library = dlopen(CUBLAS_LIBRARY, RTLD_NOW);
  if (library == nullptr) SKIP("this toolkit has no cuBLAS");
#define CUBLAS(name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))
  cublasHandle_t handle = nullptr;
  REQUIRE(CUBLAS(cublasCreate_v2)(&handle) == CUBLAS_STATUS_SUCCESS);
  REQUIRE(CUBLAS(cublasSetStream_v2)(handle, stream.native()) == CUBLAS_STATUS_SUCCESS);
  Buffer<float> values{context, 4};
  module.constant<float[4]>("weights").upload(stream, {1, 2, 3, 4});
  module.kernel<void(float*)>("read_weights")(stream, one_thread, values);
  const float factor = 10;
  CHECK(CUBLAS(cublasSscal_v2)(handle, 4, &factor, values.ptr().native(), 1) ==
        CUBLAS_STATUS_SUCCESS);
  CHECK(values.to_vector(stream) == std::vector<float>{10, 20, 30, 40});
  CUBLAS(cublasDestroy_v2)(handle);
#else
  SKIP("this toolkit has no cuBLAS");
#endif
}
