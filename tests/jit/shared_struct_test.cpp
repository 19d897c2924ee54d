// A struct with DevicePtr members, in one header for the host and the device.

#include <catch2/generators/catch_generators.hpp>

#include "kernels/shared_struct.hpp"
#include "support/rig.hpp"

using namespace gantry;
using support::contains;

namespace {

struct WrongElements {
  DevicePtr<const float> in;
  DevicePtr<int> out;
  int count;
};

template <class T>
struct Cell {
  T value;
};

Source shared_struct_source() { return Source::from_file(KERNELS_FOLDER "/shared_struct.cu"); }

}  // namespace

TEST_CASE("A DevicePtr in device code is checked as the pointer that it is") {
  const Compiler compiler = GENERATE(Compiler::nvrtc, Compiler::nvcc);
  const char* standard = GENERATE("-std=c++17", "-std=c++20");
  const Image image =
      compile(shared_struct_source(), {.arch = {90}, .flags = {standard}, .compiler = compiler});
  CHECK(image.warnings().empty());
  CHECK(verify<void(Samples, DevicePtr<int>)>(image, "twice").clean());
  CHECK(verify<void(Samples, int*)>(image, "twice").clean());
  CHECK(verify<void(Samples*)>(image, "first").clean());
  CHECK(verify<void(Cell<DevicePtr<float>>)>(image, "boxed").clean());
  CHECK_FALSE(verify<void(Cell<DevicePtr<int>>)>(image, "boxed").ok());
  CHECK_FALSE(verify<void(Samples, float*)>(image, "twice").ok());
  CHECK_FALSE(verify<void(Samples, const int*)>(image, "twice").ok());
  CHECK(contains(verify<void(WrongElements, int*)>(image, "twice").text(), "error: parameter 0"));
}

TEST_CASE("A DevicePtr in a mangled name is a pointer too") {
  const Image image = support::built("shared_struct.ptx");
  CHECK(verify<void(Samples, int*)>(image, "twice").clean());
  CHECK(verify<void(Samples*)>(image, "first").ok());
  CHECK(verify<void(Cell<DevicePtr<float>>)>(image, "boxed").clean());
  CHECK_FALSE(verify<void(Cell<DevicePtr<int>>)>(image, "boxed").ok());
  CHECK_FALSE(verify<void(Samples, float*)>(image, "twice").ok());
  CHECK_FALSE(verify<void(Samples, const int*)>(image, "twice").ok());
  CHECK_FALSE(verify<void(Samples, long long)>(image, "twice").ok());
}

TEST_CASE("A class of the user's that is named DevicePtr stays a class") {
  const Image image =
      compile("template <class T> struct DevicePtr { T* p; }; __global__ void k(DevicePtr<int>) {}",
              {.arch = {90}, .flags = {"-std=c++14"}});
  CHECK_FALSE(verify<void(int*)>(image, "k").ok());
}

TEST_CASE_METHOD(support::Rig, "A kernel reads and writes through DevicePtrs", "[gpu]") {
  const auto twice = compile_kernel<void(Samples, int*)>(context, shared_struct_source(), "twice");
  const auto in = Buffer<float>::from_host(stream, {3, 4});
  Buffer<float> out{context, 2};
  Buffer<int> done{context, 1};
  twice(stream, support::one_thread, Samples{in.ptr(), out.ptr(), 2}, done);
  CHECK(out.to_vector(stream) == std::vector<float>{6, 8});
  CHECK(done.to_vector(stream) == std::vector{6});
}
