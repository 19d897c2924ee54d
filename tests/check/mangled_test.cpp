#include <cstdint>
#include <span>
#include <string>

#include <gantry/check/verify.hpp>

#include "support/support.hpp"

// What mangled names prove. tests/oracles/lookalikes.py has CUDA's own types in bulk.

using namespace gantry;

struct __half;         // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

namespace c10 {
struct Half;
}  // namespace c10

namespace {

/// A kernel with a parameter for each PTX type in `types`, which has a space after each.
std::string entry_of(const std::string& symbol, std::string_view types = ".u64 ") {
  std::string parameters;
  for (std::size_t at = 0; at < types.size(); at += 5) {
    parameters += (at == 0 ? ".param " : ", .param ") + std::string(types.substr(at, 5)) + "p" +
                  std::to_string(at);
  }
  return ".entry " + symbol + "(" + parameters + ") {}\n";
}

/// "clean", or the first finding with its severity.
template <class Sig>
std::string verdict_on(const std::string& entries, std::string_view name = "k") {
  const Report report = verify<Sig>(support::ptx(entries), name);
  if (report.clean()) return "clean";
  return (report.ok() ? "warning: " : "error: ") + report.findings()[0].message;
}

template <class T, int N = 3>
struct Tile;

template <class T, int N>
struct Row {
  T first;
};

}  // namespace

TEST_CASE("One 16-bit float is refused for another, and its bits in an integer are suspect") {
  const std::string k = entry_of("_Z1kP13__nv_bfloat16");
  CHECK(verdict_on<void(__nv_bfloat16*)>(k) == "clean");
  CHECK(verdict_on<void(__half*)>(k) ==
        "error: parameter 0 is __half* on the host and __nv_bfloat16* on the device");
  CHECK(verdict_on<void(std::uint16_t*)>(k) ==
        "warning: parameter 0 is unsigned short* on the host and __nv_bfloat16* on the device");
  CHECK(verdict_on<void(int*)>(k).starts_with("error"));
  CHECK(verdict_on<void(c10::Half*)>(k).starts_with("error"));
  CHECK(verdict_on<void(c10::Half*)>(entry_of("_Z1kP6__half")).starts_with("warning"));
}

TEST_CASE("A template's arguments are compared as types and values, not as text") {
  const std::string k = entry_of("_Z1kP4TileIxLi3EE");
  CHECK(verdict_on<void(Tile<std::int64_t>*)>(k) == "clean");
  CHECK(verdict_on<void(Tile<double>*)>(k).starts_with("error"));
  CHECK(verdict_on<void(Tile<long long, 4>*)>(k).starts_with("error"));

  // g++ leaves out an argument that is the default.
  const Report other =
      verify<void(Tile<long long>*)>(support::ptx(entry_of("_Z1kP4TileIxLi4EE")), "k");
  CHECK((!other.ok() || other.text().ends_with("the template argument list of 0")));

  const std::string read_only = entry_of("_Z1kPN4cuda3std3__44spanIKfLm18446744073709551615EEE");
  CHECK(verdict_on<void(std::span<const float>*)>(read_only) == "clean");
  CHECK(verdict_on<void(std::span<float>*)>(read_only).starts_with("warning"));
  CHECK(verdict_on<void(std::span<const float, 4>*)>(read_only).starts_with("error"));
}

TEST_CASE("A pointer to a function or to rows is compared whole") {
  const std::string call = entry_of("_Z1kPFffE");
  CHECK(verdict_on<void(float (*)(float))>(call) == "clean");
  CHECK(verdict_on<void(float (*)(int))>(call) ==
        "error: parameter 0 is float (*)(int) on the host and float (*)(float) on the device");
  CHECK(verdict_on<void(float*)>(call).starts_with("error"));

  const std::string rows = entry_of("_Z1kPA4_f");
  CHECK(verdict_on<void(float(*)[4])>(rows) == "clean");
  CHECK(verdict_on<void(float(*)[3])>(rows).starts_with("error"));
  CHECK(verdict_on<void(float*)>(rows).starts_with("warning"));
}

TEST_CASE("A name does not tell the sign of a plain char") {
  CHECK(verdict_on<void(char*)>(entry_of("_Z1kPc")) == "clean");
  CHECK_FALSE(verdict_on<void(unsigned char*)>(entry_of("_Z1kPc")).starts_with("error"));
  CHECK_FALSE(verdict_on<void(signed char*)>(entry_of("_Z1kPc")).starts_with("error"));
  CHECK(verdict_on<void(unsigned char*)>(entry_of("_Z1kPa")).starts_with("error"));
}

TEST_CASE("A name that cannot be read proves nothing, and the report says so") {
  const Report report = verify<void(float*)>(support::ptx(entry_of("_Z1kPQ")), "_Z1kPQ");
  CHECK(report.clean());
  CHECK(support::contains(report.text(),
                          "\n  the mangled name could not be read, so it proves nothing"));
}

TEST_CASE("Numba's names give the types of pointers and of the parts of arrays") {
  const std::string put = entry_of("_ZN6cudapy8__main__3putB2v2B4cw51E8int32_2ai", ".u64 .u32 ");
  for (const char* name : {"put", "__main__::put", "cudapy::__main__::put"}) {
    CHECK(verdict_on<void(int*, int)>(put, name) == "clean");
  }
  CHECK(verdict_on<void(float*, int)>(put, "put") ==
        "error: parameter 0 is float* on the host and int* on the device");

  const std::string scale =
      entry_of("_ZN8__main__5scaleB2v1B4cw51E5ArrayIfLi1E1C7mutable7alignedEf",
               ".u64 .u64 .u64 .u64 .u64 .u64 .u64 .f32 ");
  using Count = std::int64_t;
  CHECK(verdict_on<void(void*, void*, Count, Count, float*, Count, Count, float)>(scale, "scale") ==
        "clean");
  CHECK(
      verdict_on<void(void*, void*, Count, Count, double*, Count, Count, float)>(scale, "scale") ==
      "error: parameter 4 is double* on the host and float* on the device");

  // Numba has types whose parameters are not known here.
  const std::string other = entry_of("_ZN8__main__1kB2v1B4cw51E6Record");
  CHECK(verdict_on<void(float*)>(other) == "clean");
}

TEST_CASE("An extern \"C\" kernel is told from its overloads, or the report says that it is not") {
  const std::string both = entry_of("k") + entry_of("_Z1kPKf");
  const auto chosen = [&]<class Sig>(std::string_view name) {
    return verify<Sig>(support::ptx(both), name).text();
  };
  CHECK(chosen.operator()<void(int*)>("k").starts_with("k: the host signature matches k.ptx:4"));
  CHECK(chosen.operator()<void(const float*)>("k").starts_with(
      "k: the host signature matches k.ptx:5"));
  CHECK(verdict_on<void(float*)>(both) ==
        "warning: the signature also fits k(const float*); to choose, write the parameters after "
        "the name");
  CHECK(chosen.operator()<void(float*)>("k(float*)")
            .starts_with("k: the host signature matches k.ptx:4"));
  CHECK(chosen.operator()<void(float*)>("k(const float*)")
            .starts_with("k: the host signature matches k.ptx:5"));
}

TEST_CASE("A comparison or a shift in a template's argument is no bracket") {
  // nvcc's names for k<int, 4>(Row<T, a>, Row<T, b>, unsigned), with >=, <=, >, <, >> and <<.
  for (const char* arguments :
       {"Xgesr4BitsIS1_EE5valueLi32EEES2_", "XleT0_Li32EEES0_IS1_XleT0_Li3EEE",
        "XgtT0_Li3EEES0_IS1_Xgtsr4BitsIS1_EE5valueLi3EEE", "XltT0_Li32EEES0_IS1_XltT0_Li3EEE",
        "XrsT0_Li1EEES0_IS1_XlsT0_Li1EEE"}) {
    CAPTURE(arguments);
    const std::string entry =
        std::string(".entry _Z1kIiLi4EEv3RowIT_") + arguments +
        "j(.param .align 4 .b8 a[4], .param .align 4 .b8 b[4], .param .u32 n) {}";
    CHECK(verdict_on<void(Row<int, 1>, Row<int, 1>, unsigned)>(entry) == "clean");
    CHECK(verdict_on<void(Row<int, 1>, Row<int, 1>, int)>(entry) ==
          "error: parameter 2 is int on the host and unsigned int on the device");
  }
}

TEST_CASE("Among many kernels, a slip at either end of a name still gets the right one first") {
  std::string entries;
  for (int i = 1000; i < 2000; ++i) entries += entry_of("blur" + std::to_string(i) + "rows");
  const Image image = support::ptx(entries);
  for (const char* slip : {"blur1500row", "slur1500rows"}) {
    CHECK(support::contains(verify<void(float*)>(image, slip).text(),
                            "the nearest of its 1000 kernels:\n    blur1500rows\n"));
  }
}
