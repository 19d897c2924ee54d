#include <regex>

#include <vector_types.h>

#include <gantry/gantry.hpp>

#include "support/support.hpp"

using namespace gantry;
using support::contains;

namespace {

struct Size {
  int width, height;
};
struct Extent {
  int w, h;
};
struct Filter {
  float gain;
  short taps[3];
};
struct Stage {
  DevicePtr<const float> data;
  Filter inner;
  float4 colour;
  bool on;
};
enum class Edge : std::uint8_t { clamp, wrap };

Image built_from(std::string_view source, Format format = Format::cubin) {
  return compile(source, {.arch = {80}, .format = format});
}

/// What is said of `k`, which takes these parameters, against the host's.
template <class Sig>
Report verify_in_image(const std::string& declarations, const std::string& parameters) {
  return verify<Sig>(
      built_from(declarations + "extern \"C\" __global__ void k(" + parameters + ") {}"), "k");
}

}  // namespace

TEST_CASE("Source proves the exact types of an extern \"C\" kernel") {
  for (const Format format : {Format::cubin, Format::ptx}) {
    const Image image = built_from(
        "extern \"C\" __global__ void k(const float* __restrict__, int**, const unsigned n) {}",
        format);
    const Report right = verify<void(const float*, int**, unsigned)>(image, "k");
    CHECK(right.clean());
    CHECK_FALSE(contains(right.text(), "not provable"));
    CHECK(verify<void(float*, void*, unsigned)>(image, "k").clean());

    CHECK(
        contains(verify<void(const double*, int**, unsigned)>(image, "k").text(),
                 "error: parameter 0 is const double* on the host and const float* on the device"));
    CHECK_FALSE(verify<void(const float*, int*, unsigned)>(image, "k").ok());
    CHECK_FALSE(verify<void(const float*, int* const*, unsigned)>(image, "k").ok());
    CHECK_FALSE(verify<void(const float*, int**, int)>(image, "k").ok());
    CHECK_FALSE(verify<void(std::uint64_t, int**, unsigned)>(image, "k").ok());

    // The evidence is in the bytes, so it survives being saved.
    CHECK_FALSE(
        verify<void(const float*, int**, int)>(Image::from_memory(image.bytes()), "k").ok());
  }
}

TEST_CASE("Swapped fields are refused by name") {
  const std::string swapped = "struct Size { int height, width; };";
  for (const Report& report : {verify_in_image<void(Size)>(swapped, "Size"),
                               verify_in_image<void(Size*)>(swapped, "Size*")}) {
    CHECK_FALSE(report.ok());
    CHECK(contains(report.text(), "has height at offset 4 on the host and 0 on the device"));
    CHECK(contains(report.text(), "has width at offset 0 on the host and 4 on the device"));
  }
  const Report right = verify_in_image<void(Size)>("struct Size { int width, height; };", "Size");
  CHECK(right.clean());
  CHECK_FALSE(contains(right.text(), "not provable"));
}

TEST_CASE("Swapped fields are refused beside a C array, a volatile field and a union") {
  union Number {
    int i;
    float f;
  };
  struct Frame {
    float matrix[3][3];
    int width, height;
    volatile int ready;
    Number scale;
  };
  const auto with = [](const std::string& sides) {
    return verify_in_image<void(Frame)>(
        "union Number { int i; float f; }; struct Frame { float matrix[3][3]; int " + sides +
            "; volatile int ready; Number scale; };",
        "Frame");
  };
  CHECK(with("width, height").ok());
  CHECK(contains(with("height, width").text(),
                 "has height at offset 40 on the host and 36 on the device"));
}

TEST_CASE("A mirror struct with other names is accepted, and the report says what is unproved") {
  const Report report =
      verify_in_image<void(Extent)>("struct Size { int width, height; };", "Size");
  CHECK(report.ok());
  CHECK(contains(report.text(), "not provable from the source"));
  CHECK(contains(report.text(), "the field order of 0"));
  CHECK_FALSE(
      verify_in_image<void(Extent)>("struct Size { int width; float height; };", "Size").ok());
}

TEST_CASE("Nested fields, arrays and vectors are compared") {
  const auto with = [](const std::string& inner, const std::string& outer) {
    return verify_in_image<void(Stage)>(
        "struct Filter {" + inner + "}; struct Stage {" + outer + "};", "Stage");
  };
  const std::string inner = "float gain; short taps[3];";
  const std::string outer = "const float* data; Filter inner; float4 colour; bool on;";
  CHECK(with(inner, outer).clean());
  CHECK(contains(with("int gain; short taps[3];", outer).text(),
                 "has inner.gain as float on the host and int on the device"));
  CHECK_FALSE(with("float gain; unsigned short taps[3];", outer).ok());
  CHECK_FALSE(with(inner, "const int* data; Filter inner; float4 colour; bool on;").ok());
  CHECK_FALSE(with(inner, "float* data; Filter inner; float4 colour; bool on;").ok());
  CHECK_FALSE(with(inner, "const float* data; Filter inner; int4 colour; bool on;").ok());
}

TEST_CASE("An array with other extents gets a warning, and a flat one does not") {
  struct Transposed {
    float m[3][2];
  };
  struct Flat {
    float m[6];
  };
  const Report transposed =
      verify_in_image<void(Transposed)>("struct Transposed { float m[2][3]; };", "Transposed");
  CHECK(transposed.ok());
  CHECK(contains(transposed.text(),
                 "has m as float[3][2] on the host and float[2][3] on the device"));
  CHECK(verify_in_image<void(Flat)>("struct Flat { float m[2][3]; };", "Flat").clean());
}

TEST_CASE("The elements of a std::array are compared") {
  const std::string size = "#include <array>\nstruct Size { int width, height; };";
  const std::string swapped = "#include <array>\nstruct Size { int height, width; };";
  CHECK(verify_in_image<void(std::array<int, 3>)>(size, "std::array<int, 3>").clean());
  CHECK_FALSE(verify_in_image<void(std::array<float, 3>)>(size, "std::array<int, 3>").ok());
  CHECK_FALSE(verify_in_image<void(std::array<bool, 4>)>(size, "std::array<char, 4>").ok());
  CHECK(verify_in_image<void(std::array<Size, 2>)>(size, "std::array<Size, 2>").clean());
  CHECK_FALSE(verify_in_image<void(std::array<Size, 2>)>(swapped, "std::array<Size, 2>").ok());

  // A header that was bound without the fields of the array has bytes in its place.
  struct Row {
    alignas(4) unsigned char cells[8];
  };
  for (const std::string type : {"float, 2", "char, 8", "bool, 8", "Size, 1"}) {
    const std::string row = size + "struct Row { alignas(4) std::array<" + type + "> cells; };";
    CHECK(verify_in_image<void(Row)>(row, "Row").ok());
  }

  // nvcc gives this symbol to k(std::array<int, 3>).
  const Image plain =
      support::ptx(".entry _Z1kSt5arrayIiLm3EE(.param .align 4 .b8 a[12]) { ret; }");
  CHECK(verify<void(std::array<int, 3>)>(plain, "k").clean());
  CHECK_FALSE(verify<void(std::array<float, 3>)>(plain, "k").ok());
}

TEST_CASE("A bool for an enum of one byte gets a warning") {
  const std::string edge = "enum class Edge : unsigned char { clamp, wrap, mirror };";
  const Report report = verify_in_image<void(bool)>(edge, "Edge");
  CHECK(report.ok());
  CHECK_FALSE(report.clean());
  CHECK_FALSE(verify_in_image<void(Edge)>("", "bool").clean());
}

TEST_CASE("No shape of struct makes a right signature fail") {
  for (const char* definition :
       {"class Size { int width, height; };", "struct Size { int width : 32, height : 32; };",
        "struct Base { int width; }; struct Size : Base { int height; };",
        "struct Size { union { int width; float f; }; int height; };",
        "union Size { int both[2]; float f; };", "typedef struct { int width, height; } Size;",
        "struct Size { int width, height; static constexpr int n = 1; __device__ int area() const; "
        "};",
        "struct Size { const int width; volatile int height; };",
        "#define FIELDS int width, height;\nstruct Size { FIELDS };\n#define width 3\n",
        "template <class T> struct Of { T width, height; }; using Size = Of<int>;",
        "struct Size { int width, height; };\n#define T 1\n#define value 2\n#define type 3\n"}) {
    INFO(definition);
    const Report report = verify_in_image<void(Size, Size*)>(definition, "Size, Size*");
    INFO(report.text());
    CHECK(report.ok());
    CHECK(contains(report.text(), "Size"));
    CHECK_FALSE(verify_in_image<void(Size, float*)>(definition, "Size, Size*").ok());
  }
  using LikeLong = std::conditional_t<sizeof(long) == 8, long long, int>;
  CHECK(verify_in_image<void(Edge, TextureHandle, LikeLong, void*, void*)>(
            "enum class Edge : unsigned char { clamp, wrap }; struct Hidden; struct List { List* "
            "next; };",
            "Edge, cudaTextureObject_t, long, Hidden*, List*")
            .clean());
}

TEST_CASE("Kernels are found behind macros, in namespaces and among overloads") {
  const Image image = built_from(R"(
      struct Size { int width; float height; };
      #define MAKE(name, T) extern "C" __global__ void name##_##T(T* p) {}
      MAKE(made, float)
      namespace a::b { extern "C" __global__ void inside(float* p) {} __global__ void mangled(Size s) {} }
      __global__ void twice(Size s) {}
      __global__ void twice(Size s, int) {}
      extern "C" { __global__ void __launch_bounds__(64) bounded(float* p) {} }
      #if 0
      extern "C" __global__ void absent(float* p) {}
      #endif)");
  for (const char* name : {"made_float", "inside", "bounded"}) {
    INFO(name);
    CHECK(verify<void(float*)>(image, name).clean());
    CHECK_FALSE(verify<void(int*)>(image, name).ok());
  }
  CHECK(contains(verify<void(Size)>(image, "a::b::mangled").text(), "has height as int"));
  CHECK(contains(verify<void(Size)>(image, "twice").text(), "has height as int"));
  CHECK(contains(verify<void(Size, int)>(image, "twice").text(), "has height as int"));
  CHECK(image.entry().kernels.size() == 6);
}

TEST_CASE("NVIDIA's tools still read what carries source evidence") {
  const support::Scratch scratch;
  const std::string source = "struct S { int a; }; extern \"C\" __global__ void k(S) {}";
  std::string code{built_from(source, Format::ptx).bytes()};
  code.replace(code.find(".version "), 12, ".version 8.0");  // ptxas may be older than NVRTC
  const std::string ptx = scratch.write("k.ptx", code);
  CHECK(support::run(PTXAS " -arch=sm_80 " + ptx + " -o " + scratch.path("out.cubin")).empty());
  if (std::string_view{CUOBJDUMP}.ends_with("NOTFOUND")) SKIP("there is no cuobjdump");
  const std::string cubin = scratch.write("k.cubin", built_from(source).bytes());
  CHECK(contains(support::run(CUOBJDUMP " -symbols " + cubin), "STO_ENTRY"));
}

TEST_CASE("Evidence that no longer fits its kernel is ignored, and corrupt evidence is an error") {
  const std::string ptx{
      built_from("extern \"C\" __global__ void k(int n) {}", Format::ptx).bytes()};
  const auto edited = [&](std::string_view from, std::string_view to) {
    return Image::from_memory(std::string{ptx}.replace(ptx.find(from), from.size(), to), "k.ptx");
  };
  CHECK(verify<void(double)>(edited(".param .u32", ".param .f64"), "k").clean());
  CHECK(verify<void(unsigned)>(edited("source notes 1", "source notes 2"), "k").ok());
  CHECK(MESSAGE(ImageError, edited("signed 4", "signed x")) ==
        "k.ptx: it is corrupt: the source notes at its end cannot be read");
}

TEST_CASE("Evidence outlasts an editor that changes the ends of lines") {
  const std::string ptx{
      built_from("extern \"C\" __global__ void k(float* x) {}", Format::ptx).bytes()};
  for (const char* line_end : {"\n", " \t\n", "\r\n"}) {
    const std::string saved = std::regex_replace(ptx, std::regex{" *\n"}, line_end);
    for (const std::string& text : {saved, saved + "\n\n", saved.substr(0, saved.rfind("end") + 3)})
      CHECK(contains(verify<void(int*)>(Image::from_memory(text), "k").text(),
                     "error: parameter 0 (x) is int*"));
  }
}

TEST_CASE("An extern \"C\" kernel is described though its name is overloaded") {
  const Image image = built_from(R"(
      template <class T> __device__ void scale(T*, int) {}
      extern "C" __global__ void scale(float* values, int count = 1) {})");
  CHECK(verify<void(float*, int)>(image, "scale").clean());
  CHECK(contains(verify<void(double*, int)>(image, "scale").text(),
                 "error: parameter 0 (values) is"));
}
