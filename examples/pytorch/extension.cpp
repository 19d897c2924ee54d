// A Python extension that launches a kernel on PyTorch's tensors and stream. It takes them through
// DLPack, so it needs none of PyTorch's headers.

#include <Python.h>

#include <gantry/dlpack.hpp>
#include <gantry/gantry.hpp>

namespace {

constexpr const char* source = R"(
__global__ void axpy(float a, const float* x, float* y, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
})";

void axpy(float a, const DLManagedTensor& x, const DLManagedTensor& y, CUstream stream) {
  static const auto kernel = gantry::compile_kernel<void(float, const float*, float*, unsigned)>(
      gantry::Context::primary(0), {source, "axpy.cu"}, "axpy");
  const auto xs = gantry::from_dlpack<const float>(kernel.context(), x);
  const auto ys = gantry::from_dlpack<float>(kernel.context(), y);
  if (xs.size() != ys.size()) throw std::invalid_argument("x and y differ in size");
  kernel(stream, gantry::cover(ys.size(), 256), a, xs, ys, ys.size());
}

/// Null, with Python's error set, unless it is a DLPack capsule. That goes on owning the tensor.
const DLManagedTensor* tensor_in(PyObject* capsule) {
  return static_cast<const DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
}

PyObject* call_axpy(PyObject* /*module*/, PyObject* arguments) try {
  float a = 0;
  PyObject* x_capsule = nullptr;
  PyObject* y_capsule = nullptr;
  unsigned long long stream = 0;
  if (PyArg_ParseTuple(arguments, "fOOK", &a, &x_capsule, &y_capsule, &stream) == 0) return nullptr;
  const DLManagedTensor* x = tensor_in(x_capsule);
  const DLManagedTensor* y = x != nullptr ? tensor_in(y_capsule) : nullptr;
  if (y == nullptr) return nullptr;
  axpy(a, *x, *y, reinterpret_cast<CUstream>(stream));
  Py_RETURN_NONE;
} catch (const std::exception& error) {
  PyErr_SetString(PyExc_RuntimeError, error.what());
  return nullptr;
}

PyMethodDef methods[] = {{"axpy", call_axpy, METH_VARARGS, "axpy(a, x, y, stream): y += a * x"},
                         {}};
PyModuleDef definition{
    PyModuleDef_HEAD_INIT, "gantry_axpy", nullptr, -1, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
PyMODINIT_FUNC PyInit_gantry_axpy() { return PyModule_Create(&definition); }
