#include <clocale>
#include <thread>

#include <gantry/dry_run/dry_run.hpp>
#include <gantry/image/contents.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;
using support::one_thread;
using support::Rig;

namespace {

constexpr const char* calls_helper =
    "__device__ int helper(int);\n"
    "__constant__ int bias;\n"
    "template <int N> __global__ void k(int* p) { *p = helper(N) + bias; }";
constexpr const char* defines_helper = "__device__ int helper(int x) { return 2 * x; }";
constexpr const char* launches_child =
    "__global__ void child(int* p) { *p = 7; }\n"
    "__global__ void parent(int* p) { child<<<1, 1>>>(p); }";

}  // namespace

TEST_CASE_METHOD(Rig, "Linked units run, from either compiler and with or without LTO", "[gpu]") {
  Buffer<int> out{context, 1};
  for (const Compiler compiler : {Compiler::nvrtc, Compiler::nvcc}) {
    for (const bool lto : {false, true}) {
      CompileOptions options{.compiler = compiler, .relocatable = true, .lto = lto};
      const Image helper = compile(defines_helper, options);
      options.instantiations = {"k<3>"};
      const Module linked{context, link({compile(calls_helper, options), helper})};
      linked.constant<int>("bias").upload(stream, 10);
      linked.kernel<void(int*)>("k<3>")(stream, one_thread, out);
      CHECK(out.to_vector(stream) == std::vector{16});
      CHECK_THROWS_AS(linked.constant<float>("bias"), SignatureError);
    }
  }
}

TEST_CASE_METHOD(Rig, "A kernel launches another from the device", "[gpu]") {
  Buffer<int> out{context, 1};
  for (const CompileOptions& options :
       {CompileOptions{.flags = {"-rdc=true"}}, CompileOptions{.lto = true},
        CompileOptions{.compiler = Compiler::nvcc, .relocatable = true}}) {
    out.fill(stream, 0);
    compile_kernel<void(int*)>(context, launches_child, "parent", options)(stream, one_thread, out);
    CHECK(out.to_vector(stream) == std::vector{7});
  }
}

TEST_CASE_METHOD(Rig, "Unlinked code is refused with what it lacks") {
  for (const Format format : {Format::cubin, Format::ptx}) {
    const CompileOptions options{.format = format, .instantiations = {"k<1>"}, .relocatable = true};
    CHECK(contains(MESSAGE(DriverError, Module(context, compile(calls_helper, options))),
                   "it is not linked, and lacks helper(int)"));
    CHECK(contains(
        MESSAGE(DriverError,
                Module(context, compile(launches_child, {.format = format, .relocatable = true}))),
        "lacks the device runtime"));
  }
  const char* uses_the_drivers =
      R"(__global__ void k(int* p) { printf("%p", malloc(1)); assert(p); })";
  const Image ptx = compile(uses_the_drivers, {.format = Format::ptx, .relocatable = true});
  CHECK_NOTHROW(Module{context, ptx}.function("k"));
  const Image cubin = compile(uses_the_drivers, {.relocatable = true});
  CHECK_NOTHROW(Module{context, link({cubin})}.function("k"));
  if (!driver_info().dry_run)
    CHECK(contains(MESSAGE(DriverError, Module(context, cubin)), "it is not linked"));
  CHECK(contains(MESSAGE(LinkError, compile_kernel<void(int*)>(context, calls_helper, "k<1>",
                                                               {.flags = {"-rdc=true"}})),
                 "helper(int) is undefined"));
}

TEST_CASE_METHOD(Rig, "Code for the context's GPU may use the instructions that only it has") {
  if (context.device().arch().number != 90) SKIP("this takes sm_90");
  const Image image =
      compile(R"(__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); })");
  CHECK(image.entry().arch == Arch{90, 'a'});
  CHECK_NOTHROW(Module{context, image}.function("k"));
}

TEST_CASE_METHOD(Rig, "The driver itself loads a fatbin that Gantry wrote", "[gpu]") {
  const ContextScope scope{context};
  const Arch arch = context.device().arch();
  Buffer<int> out{context, 1};
  for (const Output& last : {Output{arch}, Output{arch, Format::ptx}, Output{{arch.number, 'a'}}}) {
    const Image image = compile(R"(extern "C" __global__ void k(int* p) { *p = __CUDA_ARCH__; })",
                                {.outputs = {{{75}}, last}});
    CUmodule theirs = nullptr;
    CUfunction function = nullptr;
    CALL(cuModuleLoadData, &theirs, image.bytes().data());
    CALL(cuModuleGetFunction, &function, theirs, "k");
    out.fill(stream, 0);
    Kernel<void(int*)>::adopt(context, function)(stream, one_thread, out);
    CHECK(out.to_vector(stream) == std::vector{arch.number * 10});
    CALL(cuModuleUnload, theirs);
    CHECK_THROWS_AS(Module(context, image).kernel<void(float*)>("k"), SignatureError);
  }
}

TEST_CASE_METHOD(Rig, "A cubin that is refused only when it is needed falls back to the PTX",
                 "[dry]") {
  for (const char* function : {"cuModuleGetFunction", "cuFuncLoad"}) {
    dry_run::fail(function, CUDA_ERROR_NO_BINARY_FOR_GPU);
    const Module lazy{context, support::built("kernels.fatbin")};
    CHECK(lazy.entry().format == Format::ptx);
    CHECK_NOTHROW(lazy.function("store"));
  }
}

TEST_CASE("A variant with __TIME__ is not cached, over precompiled headers either", "[dry]") {
  const std::string start = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n";
  const CompileOptions options{.arch = {90}, .format = Format::ptx};
  compile(start + "__global__ void first() {}", options);
  const std::string timed = start + "__device__ char time_of_day[] = __TIME__;";
  const std::string before{compile(timed, options).bytes()};
  std::this_thread::sleep_for(std::chrono::milliseconds{1100});
  CHECK(compile(timed, options).bytes() != before);
}

TEST_CASE("A compile leaves the locale alone", "[dry]") {
  REQUIRE(std::setlocale(LC_ALL, "C.UTF-8") != nullptr);
  if (std::string_view{LOCALE_NVRTC}.ends_with("NOTFOUND")) SKIP("NVRTC 12.4 was not found");
  support::set_environment("GANTRY_NVRTC", LOCALE_NVRTC);
  compile("__global__ void k() {}", {.arch = {80}, .cache = false});
  CHECK(std::string_view{std::setlocale(LC_ALL, nullptr)} == "C.UTF-8");
}

TEST_CASE_METHOD(Rig, "A 128-bit integer needs no flag, on the host or the device") {
  using Wide = void(char, __int128_t, __uint128_t*);
  dry_run::on_launch("k", [](const dry_run::Launch& launch) {
    *launch.argument<__uint128_t*>(2) = static_cast<__uint128_t>(-launch.argument<__int128_t>(1));
  });
  Buffer<__uint128_t> out{context, 1};
  for (const std::string linkage : {"", "extern \"C\" "}) {
    const std::string wide =
        linkage + "__global__ void k(char, __int128 x, unsigned __int128* p) { *p = -x; }";
    const auto negate = compile_kernel<Wide>(context, wide, "k");
    CHECK(negate.report().clean());
    negate(stream, one_thread, 0, -(__int128_t{5} << 70U), out);
    CHECK((out.to_vector(stream)[0] == __uint128_t{5} << 70U));
    negate(stream, one_thread, 0, -3, out);
    CHECK((out.to_vector(stream)[0] == 3));
    CHECK_THROWS_AS(compile_kernel<void(char, __int128_t, std::uint64_t*)>(context, wide, "k"),
                    SignatureError);
  }
}
