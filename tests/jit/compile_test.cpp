#include <cstdlib>

#include <gantry/gantry.hpp>

#include "support/support.hpp"

using namespace gantry;

namespace {

constexpr std::string_view source =
    "extern \"C\" __global__ void k(VALUE* out, VALUE x) { *out = x; }";

}  // namespace

TEST_CASE("Source compiles to a cubin or to PTX, with the flags given") {
  const Image cubin = compile(source, {.arch = {90, 'a'}, .flags = {"-DVALUE=double"}});
  CHECK(cubin.entry().format == Format::cubin);
  CHECK(cubin.entry().arch == Arch{90, 'a'});
  CHECK(verify<void(double*, double)>(cubin, "k").clean());

  const Image ptx =
      compile(source, {.arch = {80}, .format = Format::ptx, .flags = {"-DVALUE=int"}});
  CHECK(ptx.entry().arch == Arch{80});
  CHECK(verify<void(int*, int)>(ptx, "k").clean());
  CHECK_FALSE(verify<void(int*, float)>(ptx, "k").ok());
}

TEST_CASE("A file finds the headers beside it, and may have a byte-order mark") {
  const support::Scratch scratch;
  scratch.write("value.h", "#define VALUE short\n");
  const std::string file =
      scratch.write("k.cu", "\xEF\xBB\xBF#include \"value.h\"\r\n" + std::string(source));
  CHECK(verify<void(short*, short)>(compile_file(file, {.arch = {80}}), "k").clean());
}

TEST_CASE("What does not compile says why") {
  const std::string log =
      MESSAGE(CompileError, compile("\n__global__ void k() { oops; }", {.arch = {80}}, "k.cu"));
  CHECK(
      log.starts_with("k.cu does not compile:\nk.cu(2): error: identifier \"oops\" is undefined"));
  CHECK(support::contains(
      MESSAGE(CompileError, compile("", {.arch = {80}, .flags = {"--nonsense"}})), "--nonsense"));
  CHECK(support::contains(MESSAGE(CompileError, compile("", {.arch = {20}})),
                          "has no sm_20; it has sm_"));
  CHECK(MESSAGE(CompileError, compile_file("absent.cu", {.arch = {80}})) ==
        "absent.cu: cannot read it: No such file or directory");
  CHECK(MESSAGE(ArgumentError, compile("", {})) ==
        "compiling <source>: the options must state an architecture, such as Device::arch(), and "
        "ask for a cubin or PTX");
}

TEST_CASE("A missing NVRTC is an error with the way out") {
  setenv("GANTRY_NVRTC", "/absent/libnvrtc.so", 1);
  CHECK(MESSAGE(CompileError, compile("", {.arch = {80}})) ==
        "no NVRTC: /absent/libnvrtc.so: cannot open shared object file: No such file or directory\n"
        "  install CUDA's NVRTC, and set CUDA_HOME to the toolkit or GANTRY_NVRTC to the library");
  unsetenv("GANTRY_NVRTC");
}
