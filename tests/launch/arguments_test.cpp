#include <cstdlib>
#include <numeric>
#include <thread>

#include <cuda_fp16.h>
#include <vector_types.h>

#include "kernels/types.hpp"
#include "support/rig.hpp"

using namespace gantry;
using support::one_thread;
using support::Rig;

namespace {

template <class T>
T patterned() {
  T value;
  auto* bytes = reinterpret_cast<unsigned char*>(&value);
  for (std::size_t i = 0; i < sizeof value; ++i)
    bytes[i] = static_cast<unsigned char>((i * 7 % 61) + 1);
  return value;
}

/// Sends the values down every launch path, and checks that each delivers them.
template <class... Params, class... Values>
void check_every_path(const Rig& rig, const Values&... values) {
  using Sig = void(Params...);
  const auto kernel = rig.module.kernel<Sig>("echo");
  const auto delivers = [&](const auto& launch) {
    rig.module.global<unsigned char[]>("seen").view().fill(rig.stream, 0);
    launch();
    return rig.echoed(values...);
  };
  const Function& function = kernel.function();
  const Target target{.arch = rig.context.device().arch()};
  CHECK(delivers([&] { kernel(rig.stream, one_thread, values...); }));
  CHECK(delivers([&] {
    Kernel<Sig>::adopt(rig.context, kernel.native())(rig.stream.native(), one_thread, values...);
  }));
  CHECK(delivers([&] { function(rig.stream, one_thread, {values...}); }));
  CHECK(delivers([&] { function(rig.stream, one_thread, pack<Sig>(host_abi, values...)); }));
  CHECK(delivers([&] {
    // As raw bytes, which are right only if the offsets are the driver's own.
    const auto packed = pack<Sig>(rig.module.image(), "echo", target, values...);
    std::size_t size = packed.size();
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, const_cast<std::byte*>(packed.data()),
                     CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    const ContextScope scope{rig.context};
    CALL(cuLaunchKernel, kernel.native(), 1, 1, 1, 1, 1, 1, 0, rig.stream.native(), nullptr, extra);
  }));
}

}  // namespace

TEST_CASE_METHOD(Rig, "Mistake 3: numbers reach the kernel as the types that it declares") {
  const auto kernel = module.kernel<void(float, double)>("echo");
  kernel(stream, one_thread, 20.0, 10);
  CHECK(echoed(20.0F, 10.0));
  CHECK(MESSAGE(ArgumentError, kernel(stream, one_thread, 1e39, 1)) ==
        "echo<float, double>: argument 0 is 1e+39, which does not fit in float");
  CHECK(echoed(20.0F, 10.0));
}

TEST_CASE_METHOD(Rig, "Mistake 7: every launch path keeps the order of the arguments") {
  check_every_path<int, int, int>(*this, 1, 2, 3);
}

TEST_CASE_METHOD(Rig, "Mistake 8: vectors, a short last parameter and no parameters all launch") {
  check_every_path<float*, int4>(*this, DevicePtr<float>{0x1234'5678'9abc}, int4{1, 2, 3, 4});
  check_every_path<int*, short>(*this, DevicePtr<int>{0x1000}, short{-2});
  module.kernel<void()>("echo")(stream, one_thread);
  module.function("echo<>")(stream, one_thread, {});
  CHECK_NOTHROW(stream.synchronize());
}

TEST_CASE_METHOD(Rig,
                 "Mistake 9: over-aligned parameters arrive whole, from PTX and from a cubin") {
  for (const char* file : {"kernels.ptx", "kernels.fatbin"}) {
    INFO(file);
    module = Module{context, support::built(file)};
    check_every_path<int, CUtensorMap>(*this, 5, patterned<CUtensorMap>());
    check_every_path<char, Aligned64, int>(*this, 'x', patterned<Aligned64>(), 6);
  }
}

TEST_CASE_METHOD(Rig, "Mistake 10: a struct of 8,000 bytes arrives whole") {
  check_every_path<Large, int>(*this, patterned<Large>(), 7);
}

TEST_CASE_METHOD(Rig, "Structs, enums and CUDA's own classes arrive whole") {
  check_every_path<bool, Mode, __half, __half2, unsigned long long>(
      *this, true, Mode::fast, patterned<__half>(), patterned<__half2>(), ~0ULL);
  const auto slice = patterned<Slice>();
  const auto settings = patterned<Settings>();
  module.kernel<void(Slice, Settings)>("echo")(stream, one_thread, slice, settings);
  CHECK(echoed(slice, settings));
}

TEST_CASE_METHOD(Rig, "Every kind of memory is a pointer argument") {
  const auto kernel = module.kernel<void(const float*, void*)>("echo");
  const Buffer<float> buffer{context, 4};
  PinnedBuffer<float> pinned{context, 4};
  ManagedBuffer<int> managed{context, 4};
  PitchedBuffer<float> pitched{context, 4, 4};
  const auto counter = module.global<int>("counter");
  kernel(stream, one_thread, buffer, managed);
  CHECK(echoed(buffer.ptr(), managed.ptr()));
  kernel(stream, one_thread, pinned.view(1, 2), nullptr);
  CHECK(echoed(pinned.ptr() + 1, std::uint64_t{0}));
  kernel.function()(stream, one_thread, {pitched, counter});
  CHECK(echoed(pitched.ptr(), counter.native()));
}

TEST_CASE_METHOD(Rig, "Mistake 11: arguments built from temporaries were copied") {
  const Function function = module.function("echo<Large, int>");
  std::vector<Argument> list;
  const auto packed = [&] {
    auto large = patterned<Large>();
    list.emplace_back(large);
    list.emplace_back(4 + 5);
    const auto result = pack<void(Large, int)>(host_abi, large, 4 + 6);
    large = {};
    return result;
  }();
  function(stream, one_thread, list);
  CHECK(echoed(patterned<Large>(), 9));
  function(stream, one_thread, packed);
  CHECK(echoed(patterned<Large>(), 10));
}

TEST_CASE_METHOD(Rig, "A function checks each list of arguments as a signature") {
  const Function function = module.function("echo<float, double>(float, double)");
  function(stream, one_thread, {1.0F, 2.0});
  CHECK(support::contains(MESSAGE(SignatureError, function(stream, one_thread, {1.0, 2.0})),
                          "error: parameter 0 is 8 bytes on the host and 4 on the device"));
  CHECK_THROWS_AS(function(stream, one_thread, {1, 2.0}), SignatureError);
  CHECK_THROWS_AS(function(stream, one_thread, {1.0F}), SignatureError);
  CHECK_THROWS_AS(function(stream, one_thread, std::vector<Argument>(100, 1)), SignatureError);
  CHECK_THROWS_AS(function(stream, one_thread, pack<void(float, long)>(host_abi, 1, 2)),
                  SignatureError);
  CHECK(
      MESSAGE(ArgumentError,
              function(stream, one_thread, pack<void(float, double)>(Abi::ilp32, 1, 2))) ==
      std::string("echo<float, double>: the arguments were packed for ilp32, but the device is ") +
          (sizeof(long) == 8 ? "lp64" : "llp64"));
  CHECK(echoed(1.0F, 2.0));
  CHECK(MESSAGE(SignatureError, module.function("echo"))
            .starts_with("echo: the name fits 11 kernels\n  ask for one of:\n"));
}

TEST_CASE_METHOD(Rig, "A struct with no C++ type is passed as bytes, and checked by size") {
  const Function function = module.function("echo<Large, int>");
  const auto large = patterned<Large>();
  const auto bytes = std::as_bytes(std::span{&large, 1});
  function(stream, one_thread, {Argument::from_bytes(bytes), 3});
  CHECK(echoed(large, 3));
  CHECK_THROWS_AS(function(stream, one_thread, {Argument::from_bytes(bytes.first(7996)), 3}),
                  SignatureError);
  CHECK(MESSAGE(ArgumentError, Argument::from_bytes({})) ==
        "an argument has 1 to 32764 bytes, not 0");
}

TEST_CASE_METHOD(Rig, "An adopted function is checked by its sizes and its name") {
  CUfunction raw = nullptr;
  {
    const ContextScope scope{context};
    CALL(cuModuleGetFunction, &raw, module.native(), "store");
  }
  CHECK(MESSAGE(SignatureError, Kernel<void(int*, long long)>::adopt(context, raw)) ==
        R"(store: the host signature does not match the adopted function
  #  host                   kernel
  0  int*                   8 bytes
  1  long long (8 bytes)    4 bytes    <-- differs
  error: parameter 1 is 8 bytes on the host and 4 on the device
  not provable from sizes: the type of 0)");
  const auto mangled = module.function("echo<int*, short>");
  CHECK_THROWS_AS((Kernel<void(float*, short)>::adopt(context, mangled.native())), SignatureError);
  CHECK(MESSAGE(ArgumentError, Function::adopt(context, nullptr)) ==
        "cannot adopt a null function");
}

TEST_CASE_METHOD(Rig, "Many threads share a kernel and a function") {
  constexpr std::size_t each = 500;
  const auto store = module.kernel<void(int*, int)>("store");
  const Function function = module.function("store");
  Buffer<int> out{context, 4 * each};
  {
    std::vector<std::jthread> threads;
    for (std::size_t first = 0; first < out.size(); first += each) {
      threads.emplace_back([&, first] {
        const Stream own{context};
        for (std::size_t i = first; i < first + each; i += 2) {
          store(own, one_thread, out.view(i, 1), i);
          function(own, one_thread, {out.view(i + 1, 1), static_cast<int>(i + 1)});
        }
        own.synchronize();
      });
    }
  }
  std::vector<int> expected(out.size());
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(out.to_vector(stream) == expected);
}
