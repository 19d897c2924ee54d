#include "support/rig.hpp"

using namespace gantry;
using support::contains;
using support::one_thread;
using support::ptx;
using support::Rig;

namespace {

constexpr std::string_view store_kernel = R"(.entry store(.param .u64 out, .param .u32 value) {
  .reg .b64 a; .reg .b32 v;
  ld.param.u64 a, [out]; ld.param.u32 v, [value]; st.global.u32 [a], v;
})";

int stored_by(const Rig& rig, const Image& image) {
  Buffer<int> out{rig.context, 1};
  Module{rig.context, image}.kernel<void(int*, int)>("store")(rig.stream, one_thread, out, 77);
  return out.to_vector(rig.stream)[0];
}

/// `store` as a cubin of a generation that the device is not.
Arch other_arch(const Rig& rig) { return {rig.context.device().arch().number / 10 == 8 ? 90 : 80}; }

std::string assemble(const support::Scratch& scratch, Arch arch) {
  const std::string cubin = scratch.path(arch.name() + ".cubin");
  support::run(PTXAS " -arch=" + arch.name() + " -o " + cubin + " " +
               scratch.write("k.ptx", ptx(store_kernel).bytes()));
  return cubin;
}

}  // namespace

TEST_CASE_METHOD(
    Rig, "Mistake 14: PTX loads with no closing NUL, a byte-order mark and a Unicode dash") {
  const std::string text =
      "\xEF\xBB\xBF// a \u2014 dash\r\n" + std::string(ptx(store_kernel).bytes());
  const std::string followed = text + "junk that is no part of it";
  CHECK(stored_by(*this, Image::from_memory(std::string_view{followed}.substr(0, text.size()))) ==
        77);
}

TEST_CASE_METHOD(Rig, "PTX from before .address_size loads") {
  CHECK(stored_by(*this, ptx(store_kernel, "1.4", "sm_13", 0)) == 77);
  const Module narrow{context, ptx(".entry k(.param .u32 a) { exit; }", "1.4", "sm_13", 0)};
  CHECK_THROWS_AS(narrow.kernel<void(int*)>("k"), SignatureError);
}

TEST_CASE_METHOD(Rig, "Mistake 15: code for another GPU is refused, naming both sides") {
  const support::Scratch scratch;
  const std::string arch = context.device().arch().name();
  const std::string device_side = ", but " + device() + " is " + arch + "; compile it for " + arch +
                                  ", or to PTX for that or an earlier architecture";
  const Image cubin =
      Image::from_memory(support::read_file(assemble(scratch, other_arch(*this))), "k.cubin");
  CHECK(MESSAGE(DriverError, Module{context, cubin}) ==
        "loading k.cubin: it holds " + other_arch(*this).name() + " cubin" + device_side);
  CHECK(MESSAGE(DriverError, Module{context, ptx(store_kernel, "8.0", "sm_200")}) ==
        "loading k.ptx: it holds sm_200 PTX" + device_side);
  CHECK(MESSAGE(DriverError, Module{context, ptx(".entry k() { ret; }", "4.0", "sm_50", 32)}) ==
        "loading k.ptx: it is 32-bit code, and the driver for " + device() +
            " runs only 64-bit; compile it again with -m64");
}

TEST_CASE_METHOD(Rig, "Mistake 15: a fatbin gives its cubin if that fits, and otherwise its PTX") {
  const support::Scratch scratch;
  for (const Arch arch : {other_arch(*this), context.device().arch()}) {
    support::run(FATBINARY " -64 --create=" + scratch.path("k.fatbin") + " --image3=kind=elf,sm=" +
                 std::to_string(arch.number) + ",file=" + assemble(scratch, arch) +
                 " --image3=kind=ptx,sm=75,file=" + scratch.path("k.ptx"));
    const Image fatbin = Image::from_file(scratch.path("k.fatbin"));
    const Module loaded{context, fatbin};
    CHECK(loaded.entry().format == (arch == context.device().arch() ? Format::cubin : Format::ptx));
    CHECK(stored_by(*this, fatbin) == 77);
    // Only the PTX knows this, whichever was loaded.
    CHECK_THROWS_AS(loaded.kernel<void(int*, float)>("store"), SignatureError);
  }
}

TEST_CASE_METHOD(Rig, "Mistake 15: PTX that is newer than the driver is refused, naming both",
                 "[gpu]") {
  const auto error = THROWN(DriverError, Module{context, ptx(store_kernel, "99.9")});
  const int version = driver_info().version;
  CHECK(error.result() == CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  CHECK(contains(error.what(),
                 "\n  it is sm_75 PTX of version 99.9; " + device() + " is " +
                     context.device().arch().name() + ", with a driver for CUDA " +
                     std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10) +
                     "\n  update the driver, compile with an older toolkit, or ship a cubin"));
}

TEST_CASE_METHOD(Rig, "Mistake 16: PTX that the driver's compiler rejects gets its log", "[gpu]") {
  const std::string message =
      MESSAGE(DriverError, Module{context, ptx(".entry k() {\n  teleport.b32 %r1;\n}")});
  CHECK(message.starts_with(
      "loading k.ptx: cuModuleLoadDataEx failed with CUDA_ERROR_INVALID_PTX (218)"));
  CHECK(contains(message, "\n  the driver's log:\n    ptxas"));
  CHECK(contains(message, "line 5"));
  CHECK(contains(message, "teleport"));
}

TEST_CASE_METHOD(
    Rig,
    "Mistake 10: a module with a kernel over the limit is refused, with the total and the limit") {
  CHECK(
      MESSAGE(DriverError, Module{context, ptx(".entry k(.param .b8 a[40000]) { ret; }", "8.1")}) ==
      "loading k.ptx: in k, the parameters take 40000 bytes, and the limit is 32764; put the large "
      "ones in a buffer");
}

TEST_CASE_METHOD(Rig,
                 "Mistake 13: binding finds mangled kernels, and throws the report of a miss") {
  const Module names{context, support::built("names.ptx")};
  CHECK(names.kernel<void(int)>("ns::inner").name() == "ns::inner");
  CHECK(names.kernel<void(double*)>("overloaded").native() ==
        names.function("_Z10overloadedPd").native());
  const auto error = THROWN(SignatureError, names.kernel<void()>("scael"));
  CHECK(support::without_caller(error) == verify<void()>(names.image(), "scael").text());
  CHECK(error.where().line() == __LINE__ - 2);
}

TEST_CASE_METHOD(
    Rig, "A kernel with a reference parameter is named as what keeps a module from loading") {
  CHECK(MESSAGE(DriverError,
                Module{context, ptx(".entry k(.param .u32 a, .param .texref t) { ret; }")}) ==
        "loading k.ptx: k has a texture, sampler or surface reference as a parameter, which CUDA "
        "does not support; pass a texture object");
}

TEST_CASE("PTX loads on exactly the GPUs that ptxas assembles it for, sm_101 included", "[dry]") {
  if (CUDA_VERSION < 13000) SKIP("sm_110 takes CUDA 13");
  const support::Scratch scratch;
  for (const std::string target :
       {"sm_100f", "sm_101", "sm_101a", "sm_101f", "sm_103f", "sm_110f"}) {
    const std::string code =
        ".version 9.0\n.target " + target + "\n.address_size 64\n.entry k() {}";
    const std::string source = scratch.write("k.ptx", code);
    for (const std::string device : {"sm_100", "sm_103", "sm_110", "sm_120"}) {
      INFO(target << " on " << device);
      std::string command = PTXAS " -arch=" + device;
      command += "a " + source + " -o " + scratch.path("k.cubin");
      const std::string assembled = support::run(command + " >/dev/null 2>&1 && echo yes || true");
      const std::string loaded = support::in_child([&] {
        support::set_environment("GANTRY_DRY_RUN_ARCH", device.c_str());
        const Module module{Context::primary(0), Image::from_memory(code)};
        return std::string{"yes"};
      });
      CHECK(loaded.starts_with("yes") == assembled.starts_with("yes"));
    }
  }
}
