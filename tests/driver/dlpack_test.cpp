#include <complex>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <vector_types.h>

#include <gantry/dlpack.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;

namespace {

struct DlpackRig : support::Rig {
  template <class T>
  [[nodiscard]] std::string refusal() const {
    return MESSAGE(ArgumentError, from_dlpack<T>(context, tensor));
  }

  Buffer<int> memory = Buffer<int>::from_host(stream, {9, 9, 1, 2, 3, 4, 5, 6});
  std::int64_t shape[3] = {2, 1, 3};
  std::int64_t strides[3] = {3, 77, 1};
  DLTensor tensor{memory.ptr().native(), {kDLCUDA, 0}, 3, {kDLInt, 32, 1}, shape, strides, 8};
};

}  // namespace

TEST_CASE_METHOD(DlpackRig, "A DLPack tensor is a kernel's argument") {
  module.kernel<void(int*, int)>("store")(stream, support::one_thread,
                                          from_dlpack<int>(context, tensor), 7);
  const DLManagedTensor managed{tensor, nullptr, nullptr};
  CHECK(from_dlpack<const int>(context, managed).to_vector(stream) ==
        std::vector{7, 2, 3, 4, 5, 6});

  tensor.strides = nullptr;
  CHECK(from_dlpack<int>(context, tensor).size() == 6);
  shape[1] = 0;
  CHECK(from_dlpack<int>(context, tensor).empty());
  tensor.ndim = 0;
  CHECK(from_dlpack<int>(context, tensor).size() == 1);
}

TEST_CASE_METHOD(DlpackRig, "A DLPack tensor must have the element type") {
  CHECK(refusal<float>() == "the tensor's elements are int32, which float is not");
  CHECK(contains(refusal<unsigned>(), "int32"));
  CHECK(contains(refusal<long long>(), "int32"));
  CHECK(contains(refusal<char4>(), "as<T>()"));
  tensor.dtype = {kDLBfloat, 16, 1};
  CHECK(from_dlpack<__nv_bfloat16>(context, tensor).size_bytes() == 12);
  CHECK(refusal<__half>() == "the tensor's elements are bfloat16, which __half is not");
  tensor.dtype = {kDLFloat, 16, 1};
  CHECK(from_dlpack<__half>(context, tensor).size_bytes() == 12);
  CHECK(contains(refusal<__half2>(), "float16"));
  tensor.dtype = {kDLComplex, 64, 1};
  CHECK(from_dlpack<std::complex<float>>(context, tensor).size() == 6);
  CHECK(from_dlpack<float2>(context, tensor).size() == 6);
  CHECK(contains(refusal<double>(), "complex64"));
}

TEST_CASE_METHOD(DlpackRig, "A DLPack tensor must be contiguous, aligned and on the device") {
  strides[0] = 4;
  CHECK(refusal<int>() == "the tensor is not contiguous: dimension 0 has the stride 4, and not 3");
  strides[0] = 3;
  tensor.byte_offset = 2;
  CHECK(contains(refusal<int>(), "aligned to 4 bytes"));
  tensor.byte_offset = 0;
  tensor.device = {kDLCUDA, 1};
  CHECK(refusal<int>() == "the tensor is on device 1, but the context is on " + device());
  tensor.device = {kDLCPU, 0};
  CHECK(contains(refusal<int>(), "on the CPU"));
  tensor.device = {kDLROCM, 0};
  CHECK(contains(refusal<int>(), "not CUDA"));
  tensor.device = {kDLCUDAManaged, 0};
  CHECK(from_dlpack<int>(context, tensor).size() == 6);
}

#if defined(DLPACK_FLAG_BITMASK_READ_ONLY)
TEST_CASE_METHOD(DlpackRig, "A read-only DLPack tensor gives only a const view") {
  const DLManagedTensorVersioned versioned{
      {DLPACK_MAJOR_VERSION, 0}, nullptr, nullptr, DLPACK_FLAG_BITMASK_READ_ONLY, tensor};
  CHECK(from_dlpack<const int>(context, versioned).size() == 6);
  CHECK(contains(MESSAGE(ArgumentError, from_dlpack<int>(context, versioned)), "read-only"));
}
#endif
