#include <cuda.h>

#include <gantry/check/verify.hpp>

#include "kernels/types.hpp"
#include "support/support.hpp"

using namespace gantry;
using support::ptx;

// Generated kernels are checked in bulk by tests/oracles/signatures.py.

namespace {

using Plain = void(float*, int, float, long long, double);

/// The findings, one a line, each led by its severity.
std::string findings(const Report& report) {
  std::string lines;
  for (const Finding& finding : report.findings()) {
    lines += (lines.empty() ? "" : "\n") +
             std::string(finding.severity == Severity::error ? "error: " : "warning: ") +
             finding.message;
  }
  return lines;
}

template <class Sig>
std::string against(const char* file, const char* kernel) {
  return findings(verify<Sig>(support::built(file), kernel));
}

struct Volume {
  int width, height, depth, row_pitch, slice_pitch;
};

Image row_filter(const char* file) {
  return Image::from_memory(support::read_file(PTX_FOLDER "/" + std::string(file)), file);
}

}  // namespace

TEST_CASE("A refusal shows both lists, the fault, and what was not proved") {
  const Report report = verify<void(const float*, float*, Volume, double)>(
      row_filter("row_filter.ptx"), "row_filter");
  CHECK_FALSE(report.ok());
  CHECK(report.findings()[0].parameter == 3);
  CHECK(report.text() == R"(row_filter: the host signature does not match row_filter.ptx:13
  #  host                 kernel
  0  const float*         .u64, used as an address
  1  float*               .u64, used as an address
  2  Volume (20 bytes)    .align 4 .b8[20]
  3  double (8 bytes)     .u32 (4 bytes)              <-- differs
  error: parameter 3 is 8 bytes on the host and 4 on the device
  not provable from PTX: the pointee types of 0 and 1, the field order of 2)");
}

TEST_CASE("Mistake 1: four bytes for a pointer are refused by every kind of image") {
  for (const char* file : {"names.ptx", "names.cubin", "names.fatbin"}) {
    CHECK(against<Plain>(file, "plain").empty());
    CHECK(against<void(unsigned, int, float, long long, double)>(file, "plain") ==
          "error: parameter 0 is 4 bytes on the host and 8 on the device");
  }
}

TEST_CASE("Mistake 2: a wrong size or kind of number is refused") {
  CHECK(against<void(float*, int, double, long long, double)>("names.cubin", "plain") ==
        "error: parameter 2 is 8 bytes on the host and 4 on the device");
  CHECK(against<void(float*, int, float, int, double)>("names.cubin", "plain") ==
        "error: parameter 3 is 4 bytes on the host and 8 on the device");
  for (const char* file : {"names.ptx", "names.fatbin"}) {
    CHECK(against<void(float*, float, int, long long, char*)>(file, "plain") ==
          "error: parameter 1 is a floating value on the host and an integer or a pointer (.u32) "
          "on the device\n"
          "error: parameter 2 is an integer on the host and a floating value (.f32) on the device\n"
          "error: parameter 4 is a pointer on the host and a floating value (.f64) on the device");
  }
}

TEST_CASE("A cubin alone proves only sizes, and says so") {
  const Report report =
      verify<void(float*, int, int, long long, double)>(support::built("names.cubin"), "plain");
  CHECK(report.clean());
  CHECK(report.text() == R"(plain: the host signature matches names.cubin
  #  host         kernel
  0  float*       8 bytes
  1  int          4 bytes
  2  int          4 bytes
  3  long long    8 bytes
  4  double       8 bytes
  not provable from sizes: the types of 0, 1, 2, 3 and 4)");
}

TEST_CASE("Mistake 5: a wrong count is refused, with both lists") {
  const Image image = ptx(".entry k(.param .u32 a, .param .f32 b) { ret; }");
  CHECK(verify<void(int)>(image, "k").text() == R"(k: the host signature does not match k.ptx:4
  #  host    kernel
  0  int     .u32
  1          .f32      <-- missing
  error: the host declares 1 parameter, and the kernel takes 2
  not provable from PTX: the sign of 0)");
  CHECK(support::contains(verify<void(int, float, int)>(image, "k").text(),
                          "  2  int                <-- extra\n"));
  CHECK(against<void(float*, int, float, long long)>("names.cubin", "plain") ==
        "error: the host declares 4 parameters, and the kernel takes 5");
  CHECK(against<void(float*, int, float, long long, double, int)>("names.cubin", "plain") ==
        "error: the host declares 6 parameters, and the kernel takes 5");
}

TEST_CASE("Mistake 6: leaving out Triton's scratch pointers is refused, with a hint") {
  const Image image = ptx(R"(.entry add(.param .u64 .ptr .global .align 1 x, .param .u32 n,
    .param .u64 .ptr .global .align 1 global_scratch, .param .u64 .ptr .global .align 1 profile_scratch)
    .reqntid 128 { ret; })");
  const Report report = verify<void(float*, int)>(image, "add");
  CHECK_FALSE(report.ok());
  CHECK(support::contains(
      report.text(),
      "\n  hint: Triton appends scratch pointers to a kernel's own parameters; declare each as "
      "void*, and pass nullptr unless its metadata asks for scratch memory\n"));
  CHECK(verify<void(float*, int, void*, void*)>(image, "add").clean());
  CHECK(findings(verify<void(std::int64_t, int, void*, void*)>(image, "add")) ==
        "error: parameter 0 is an integer on the host and a pointer (.u64) on the device");
  CHECK_FALSE(support::contains(verify<void(float*)>(image, "add").text(), "Triton"));
}

TEST_CASE("Mistake 10: a signature over the limit is refused, with the total and the limit") {
  struct Huge {
    char bytes[40000];
  };
  const char* kernel = ".entry k(.param .align 4 .b8 a[8000]) { ret; }";
  CHECK(verify<void(Large)>(ptx(kernel, "8.1"), "k").clean());
  CHECK(findings(verify<void(Large)>(ptx(kernel, "8.0"), "k")) ==
        "error: the parameters take 8000 bytes, and the limit is 4352 before PTX 8.1; put the "
        "large ones in a buffer");
  CHECK(findings(verify<void(Huge)>(ptx(".entry k(.param .b8 a[40000]) { ret; }", "8.1"), "k")) ==
        "error: the parameters take 40000 bytes, and the limit is 32764; put the large ones in a "
        "buffer");
}

TEST_CASE("A suspicion is a warning and no refusal") {
  struct Wrapped {
    int value;
  };
  const Image image =
      ptx(".entry k(.param .u32 a, .param .align 8 .b8 b[8], .param .align 8 .b8 c[20], .param "
          ".b32 d) { ret; }");
  const Report report = verify<void(Wrapped, double, Volume, float)>(image, "k");
  CHECK(report.ok());
  CHECK_FALSE(report.clean());
  CHECK(report.text().starts_with("k: the host signature may not match k.ptx:4\n"));
  CHECK(findings(report) ==
        "warning: parameter 0 is a struct on the host and a scalar on the device\n"
        "warning: parameter 1 is a floating value on the host and a struct on the device\n"
        "warning: parameter 2 is aligned to 4 on the host and to 8 on the device");
  CHECK(verify<void(CUtensorMap)>(ptx(".entry k(.param .align 64 .b8 map[128]) { ret; }"), "k")
            .clean());
}

TEST_CASE("What the body does with a value raises a warning") {
  CHECK(against<void(std::int64_t, int, float, long long, double)>("names.ptx", "plain") ==
        "warning: parameter 0 is an integer, but the kernel uses it as an address");
  // An array, so that the labels are the same with and without field names.
  struct Swapped {
    float scale[1];
    int count;
  };
  struct Integers {
    int values[2];
  };
  CHECK(against<void(Swapped, float*)>("names.ptx", "mixed")
            .starts_with("warning: parameter 0 has "));
  CHECK(against<void(Integers, float*)>("names.ptx", "mixed") ==
        "warning: parameter 0 has an integer at offset 4 (Integers.values[1]), but the kernel uses "
        "it as a floating value");

  const Image debug = ptx(R"(.entry k(.param .u64 base, .param .u64 index) {
    ld.param.u64 %a, [base]; ld.param.u64 %i, [index]; .loc 1 2 3
    shl.b64 %s, %i, 2; $L: @!%p add.s64 %b, %a, %s; ld.f32 %f, [%b+4]; })");
  CHECK(findings(verify<void(std::int64_t, std::int64_t)>(debug, "k")) ==
        "warning: parameter 0 is an integer, but the kernel uses it as an address");
}

TEST_CASE("A field that is only moved may be loaded as any kind") {
  struct Pair {
    int count;
    float scale;
  };
  const Image image = ptx(R"(.entry k(.param .align 4 .b8 p[8], .param .u64 out) {
    ld.param.u64 %o, [out]; ld.param.v2.f32 {%a, %b}, [p]; ld.param.u32 %c, [p+4]; ld.param.u64 %d, [p];
    st.global.v2.f32 [%o], {%a, %b}; st.global.u32 [%o], %c; })");
  CHECK(verify<void(Pair, void*)>(image, "k").clean());
}

TEST_CASE("The ABI follows the image unless it is stated") {
  using RowFilter = void(const float*, float*, Volume, int);
  const Image narrow = row_filter("row_filter.32.ptx");
  CHECK(verify<RowFilter>(narrow, "row_filter").clean());
  CHECK(verify<RowFilter>(narrow, "row_filter", {.abi = Abi::lp64}).findings()[0].message ==
        "the code is 32-bit, and the lp64 ABI is 64-bit");

  const Image unknown =
      ptx(".entry narrow(.param .u32 a) {} .entry wide(.param .u64 a) {}", "1.4", "sm_10", 0);
  CHECK(verify<void(float*)>(unknown, "narrow").clean());
  CHECK(verify<void(float*)>(unknown, "wide").clean());

  const Image sized = ptx(".entry k(.param .u32 n) {}", "4.0", "sm_50", 32);
  CHECK(verify<void(DeviceSize)>(sized, "k").clean());
  CHECK(findings(verify<void(std::size_t)>(sized, "k")) ==
        "error: parameter 0 is 8 bytes on the host and 4 on the device; gantry::DeviceSize and "
        "gantry::DeviceLong follow the ABI");
}

TEST_CASE("Packing against an image verifies first, and uses the kernel's own offsets") {
  using Sig = void(char, Aligned64);
  const Image image = ptx(".entry k(.param .u8 a, .param .align 64 .b8 b[64]) { ret; }");
  // From tests/image/forms/expected.json.
  CHECK(pack<Sig>(image, "k", {.arch = {90}}, 1, Aligned64{}).offset(1) == 48);
  CHECK(pack<Sig>(image, "k", {.arch = {80}}, 1, Aligned64{{7}}).data()[32] == std::byte{7});
  CHECK_THROWS_AS(pack<Sig>(image, "k", {}, 1, Aligned64{}).data(), ArgumentError);
  CHECK_FALSE(THROWN(SignatureError, pack<void(char)>(image, "k", {}, 1)).report().ok());
  CHECK(verify<Sig>(image, "k", {.arch = {70}}).text() ==
        "k: k.ptx has no PTX or cubin for sm_70; it holds sm_75 PTX");
}

TEST_CASE("Mistake 4: a mangled name refuses another pointee, sign or a dropped const") {
  for (const char* file : {"names.ptx", "names.cubin"}) {
    CHECK(against<void(double*, float)>(file, "scale") ==
          "error: parameter 0 is double* on the host and float* on the device");
    CHECK(against<void(float*, int)>(file, "scale") ==
          "error: parameter 1 is int on the host and float on the device");
    CHECK(against<void(const float*, float)>(file, "scale") ==
          "error: parameter 0 is const float* on the host and float* on the device, which may "
          "write to it");
    CHECK(against<void(long*, long long)>(file, "wide") ==
          "error: parameter 1 is long long on the host and unsigned long long on the device");
    CHECK(against<void(float*, float*)>(file, "table") ==
          "error: parameter 0 is float* on the host and const float** on the device");
    CHECK(against<void(float*)>(file, "halves") ==
          "error: parameter 0 is float* on the host and __half* on the device");
    CHECK(against<void(Slice*, float)>(file, "scale") ==
          "error: parameter 0 is Slice* on the host and float* on the device");
    CHECK(against<void(const void*)>(file, "untyped").starts_with("error"));
    CHECK(against<void(long, float)>(file, "scale").starts_with("error"));
  }
}

namespace {
template <class T, int N = 3>
struct Vector;
namespace host {
using ::Settings;
enum Plain { first };
}  // namespace host
}  // namespace

TEST_CASE("A mangled name accepts every spelling that means the same") {
  __extension__ using Int128 = __int128;
  __extension__ using Unsigned128 = unsigned __int128;
  for (const char* file : {"names.ptx", "names.cubin"}) {
    CHECK(against<void(float*, DevicePtr<float>)>(file, "read_only").empty());
    // A name does not say how wide its long is, so it is taken to be the host's.
    CHECK(against<void(long long*, std::size_t)>(file, "wide").empty() == (sizeof(long) == 8));
    CHECK(against<void(DeviceLong*, DeviceSize)>(file, "wide").empty());
    CHECK(against<void(long*, TextureHandle)>(file, "wide").empty());
    CHECK(against<void(void*, float)>(file, "scale").empty());
    CHECK(against<void(Slice**)>(file, "untyped").empty());
    CHECK(against<void(DevicePtr<const float>*, float*)>(file, "table").empty());
    CHECK(against<void(__half2*)>(file, "untyped").empty());
    CHECK(against<void(Settings, double*)>(file, "configure").empty());
    CHECK(against<void(Mode, host::Plain)>(file, "modes").empty());
    CHECK(against<void(float (*)(int), float(*)[4], int*)>(file, "callback").empty());
    CHECK(against<void(Vector<float>*)>(file, "vectors").empty());
    CHECK(against<void(Vector<int>*)>(file, "vectors").starts_with("error"));
    CHECK(against<void(float*, float)>(file, "dependent<float>").empty());
    CHECK(against<void(Int128, Unsigned128*)>(file, "huge_integer").empty());
  }
}

TEST_CASE("A class of another name is a warning") {
  CHECK(against<void(Slice, double*)>("names.cubin", "configure") ==
        "warning: parameter 0 is Slice on the host and Settings on the device");
  CHECK(against<void(short, host::Plain)>("names.cubin", "modes") ==
        "warning: parameter 0 is short on the host and Mode on the device");
}
