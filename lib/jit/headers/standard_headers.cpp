#include "jit/headers/standard_headers.hpp"

#include <algorithm>
#include <array>

#include "detail/format.hpp"
#include "jit/headers/number_headers.hpp"

namespace gantry::detail {
namespace {

// Each list has a space at both ends.

constexpr std::string_view unary_functions =
    " acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor ilogb"
    " lgamma llrint llround log log10 log1p log2 logb lrint lround nearbyint rint round sin sinh"
    " sqrt tan tanh tgamma trunc ";
constexpr std::string_view binary_functions =
    " atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder ";
constexpr std::string_view other_functions = " fma frexp ldexp modf nan remquo scalbln scalbn ";
constexpr std::string_view classifiers = " isfinite isinf isnan signbit ";
constexpr std::string_view other_names =
    " abs labs llabs malloc free memcpy memset printf clock clock_t size_t ptrdiff_t ";
constexpr std::string_view names_in_implicit_header =
    " nullptr_t max_align_t initializer_list move forward isnormal fpclassify ";

/// The same as that of the implicit header, so they are empty.
constexpr std::string_view implied_headers =
    " alloca.h assert.h cassert climits cmath cstdarg cstdbool cstdio cstdlib cstring ctime"
    " limits.h math.h memory.h new stdalign.h stdarg.h stdbool.h stddef.h stdio.h stdlib.h string.h"
    " sys/types.h time.h initializer_list iso646.h ciso646 cstddef ";
constexpr std::string_view forwarded_headers =
    " array atomic barrier bit bitset chrono complex concepts expected functional iterator latch"
    " mdspan memory numbers numeric optional ranges ratio semaphore source_location span"
    " string_view tuple type_traits utility variant ";
constexpr std::string_view host_headers =
    " cctype cerrno ctype.h deque errno.h exception fcntl.h filesystem fstream iomanip ios iosfwd"
    " iostream istream list map mutex ostream queue random set sstream stack stdexcept string"
    " sys/time.h thread typeinfo unistd.h unordered_map unordered_set vector ";

constexpr std::string_view implicit_text = R"(
#ifndef NULL
#define NULL 0
#endif
#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __const__ const
#define __builtin_inff() INFINITY
#define __builtin_inf() HUGE_VAL
#define __builtin_nanf nanf
#define __builtin_nan nan
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
#define INFINITY (1.0f / 0.0f)
#if __CUDACC_VER_MAJOR__ >= 13
#define NAN (__builtin_bit_cast(float, 0x7fc00000U))
#else
#define NAN (0.0f / 0.0f)
#endif
#define HUGE_VAL (1.0 / 0.0)
#define HUGE_VALF INFINITY
#define MAXFLOAT 3.40282347e+38F
// They are no macros, since code for NVRTC declares them for itself in the same way.
enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };
typedef unsigned char u_char, u_int8_t;
typedef unsigned short ushort, u_short, u_int16_t;
typedef unsigned int uint, u_int, u_int32_t;
typedef unsigned long ulong, u_long;
typedef ptrdiff_t ssize_t;
typedef float float_t;
typedef double double_t;
typedef struct _IO_FILE FILE;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef __GANTRY_64_BITS int64_t;
namespace __gantry {
template <class T> struct Number {};
template <> struct Number<float> { typedef double type; };
template <> struct Number<double> { typedef double type; };
template <class T> struct Integer {};
}
template <class T, class = typename __gantry::Number<T>::type> __device__ int fpclassify(T x) {
  const double least = sizeof x == 4 ? 1.17549435082228750797e-38 : 2.22507385850720138309e-308;
  if (isnan(x)) return FP_NAN;
  if (isinf(x)) return FP_INFINITE;
  if (x == 0) return FP_ZERO;
  return fabs(double(x)) < least ? FP_SUBNORMAL : FP_NORMAL;
}
template <class T, class = typename __gantry::Number<T>::type> __device__ bool isnormal(T x) {
  return fpclassify(x) == FP_NORMAL;
}
namespace std {
typedef decltype(nullptr) nullptr_t;
using ::FILE;
using ::fpclassify;
using ::isnormal;
}
#if __has_include(<cuda/std/climits>)
#include <cuda/std/climits>
#endif
)";

// It defines the include guards that the toolkit's own header has had, to stand in for that.
// {0} is the using-declarations. The macros for CCCL's namespace have other names after CUDA 13.0.
constexpr std::string_view cstdint_override = R"(
#define _CUDA_CSTDINT
#define _CUDA_STD_CSTDINT
#define _LIBCUDACXX_CSTDINT
#include <cuda/std/version>
#include <stdint.h>
#ifdef _CCCL_BEGIN_NAMESPACE_CUDA_STD
_CCCL_BEGIN_NAMESPACE_CUDA_STD
{0}_CCCL_END_NAMESPACE_CUDA_STD
#else
_LIBCUDACXX_BEGIN_NAMESPACE_STD
{0}_LIBCUDACXX_END_NAMESPACE_STD
#endif
)";

// NVRTC refuses even the declaration of a host function, so those of cuda.h become the device's.
// The header has a place for that only on Windows, where CUDAAPI marks a function and CUDA_CB a
// pointer to one, and both are __stdcall. A macro is not expanded inside itself, which tells the
// two apart.
constexpr std::string_view cuda_override = R"(
#include <stdint.h>
#include <stdlib.h>
#ifndef _WIN32
#define _WIN32
#define __GANTRY_IS_NOT_WINDOWS
#endif
#define __stdcall __GANTRY_EXPAND(CUDA_CB)
#define __GANTRY_EXPAND(word) __GANTRY_CHOOSE(word)
#define __GANTRY_CHOOSE(word) __GANTRY_FOR_##word
#define __GANTRY_FOR_CUDA_CB
#define __GANTRY_FOR___stdcall __device__
#include_next <cuda.h>
#undef __stdcall
#undef CUDA_CB
#define CUDA_CB
#undef CUDAAPI
#define CUDAAPI __device__
#ifdef __GANTRY_IS_NOT_WINDOWS
#undef _WIN32
#endif
)";

// Under NVRTC the header {0} declares these two types itself, and not as the host has them.
constexpr std::string_view own_integers_override = R"(
#include <stdint.h>
typedef unsigned long long __nvrtc_uint64_t, __nvrtc_uintptr_t;
#define uint64_t __nvrtc_uint64_t
#define uintptr_t __nvrtc_uintptr_t
#include_next <{0}>
#undef uint64_t
#undef uintptr_t
)";

constexpr std::string_view endian_text = R"(
#define __LITTLE_ENDIAN __ORDER_LITTLE_ENDIAN__
#define __BIG_ENDIAN __ORDER_BIG_ENDIAN__
#define __BYTE_ORDER __BYTE_ORDER__
#define LITTLE_ENDIAN __LITTLE_ENDIAN
#define BIG_ENDIAN __BIG_ENDIAN
#define BYTE_ORDER __BYTE_ORDER
)";

// Headers of device code often declare an operator<< for the host.
constexpr std::string_view stream_declarations = R"(
namespace std {
template <class Char> struct char_traits;
template <class Char, class Traits = char_traits<Char>> class basic_istream;
template <class Char, class Traits = char_traits<Char>> class basic_ostream;
typedef basic_istream<char> istream;
typedef basic_ostream<char> ostream;
}
)";

// A program may specialise this template, which it cannot do to a name from another namespace.
constexpr std::string_view limits_text = R"(
namespace std { template <class T> class numeric_limits : public ::cuda::std::numeric_limits<T> {}; }
)";

constexpr std::string_view algorithm_text = R"(
#if __has_include(<cuda/std/algorithm>)
#include <cuda/std/algorithm>
#elif __has_include(<cuda/std/__algorithm_>)
#include <cuda/std/__algorithm_>
#else
#include <cuda/std/functional>
#endif
)";

/// std has all that is in cuda::std. Under `using namespace std`, though, CCCL's `abs` and its like
/// would be ambiguous with NVRTC's own, so there it gets only these names of each header.
constexpr std::pair<std::string_view, std::string_view> common_names[] = {
    {"algorithm", " max min "},
    {"array", " array get "},
    {"complex", " complex conj imag norm real "},
    {"functional", " greater less minus multiplies plus "},
    {"tuple", " get make_tuple tie tuple "},
    {"type_traits",
     " conditional conditional_t decay decay_t enable_if enable_if_t false_type integral_constant"
     " is_arithmetic is_floating_point is_integral is_pointer is_same is_signed is_unsigned"
     " make_signed make_signed_t make_unsigned make_unsigned_t remove_const remove_const_t "
     "remove_cv"
     " remove_cv_t remove_pointer remove_pointer_t remove_reference remove_reference_t true_type"
     " is_arithmetic_v is_floating_point_v is_integral_v is_pointer_v is_same_v is_signed_v"
     " is_unsigned_v "},
    {"utility", " declval make_pair pair swap "}};

/// The parts of <cub/cub.cuh> that are device code. The rest launches kernels from the host.
constexpr std::string_view cub_device_headers =
    " block/block_adjacent_difference block/block_discontinuity block/block_exchange"
    " block/block_histogram block/block_load block/block_merge_sort block/block_radix_rank"
    " block/block_radix_sort block/block_reduce block/block_run_length_decode block/block_scan"
    " block/block_shuffle block/block_store thread/thread_load thread/thread_operators"
    " thread/thread_reduce thread/thread_scan thread/thread_search thread/thread_sort"
    " thread/thread_store util_macro util_math util_ptx util_type warp/warp_exchange warp/warp_load"
    " warp/warp_merge_sort warp/warp_reduce warp/warp_scan warp/warp_store ";

std::vector<std::string_view> words_of(std::string_view list) {
  std::vector<std::string_view> words;
  for (std::size_t start = 1, end = 0; (end = list.find(' ', start)) != std::string_view::npos;
       start = end + 1)
    words.push_back(list.substr(start, end - start));
  return words;
}

bool has_word_in(std::string_view list, std::string_view word) {
  return list.find(str_format(" {} ", word)) != std::string_view::npos;
}

std::string math_text() {
  std::string code;
  for (const auto& [name, value] : {std::pair{"E", "2.7182818284590452354"},
                                    {"LOG2E", "1.4426950408889634074"},
                                    {"LOG10E", "0.43429448190325182765"},
                                    {"LN2", "0.69314718055994530942"},
                                    {"LN10", "2.30258509299404568402"},
                                    {"PI", "3.14159265358979323846"},
                                    {"PI_2", "1.57079632679489661923"},
                                    {"PI_4", "0.78539816339744830962"},
                                    {"1_PI", "0.31830988618379067154"},
                                    {"2_PI", "0.63661977236758134308"},
                                    {"2_SQRTPI", "1.12837916709551257390"},
                                    {"SQRT2", "1.41421356237309504880"},
                                    {"SQRT1_2", "0.70710678118654752440"}})
    code += str_format("#define M_{0} {1}\n#define M_{0}f {1}f\n", name, value);

  // The standard has an integer argument, or a mixture of types, computed in double.
  for (const char* integer :
       {"bool", "char", "signed char", "unsigned char", "short", "unsigned short", "int",
        "unsigned", "long", "unsigned long", "long long", "unsigned long long"}) {
    code += str_format(
        "namespace __gantry {{ template <> struct Number<{0}> {{ typedef double type; }}; "
        "template <> struct Integer<{0}> : Number<{0}> {{}}; }}\n",
        integer);
  }
  std::string names;
  for (const std::string_view list : {unary_functions, classifiers}) {
    for (const std::string_view name : words_of(list)) {
      code += str_format(
          "template <class T, class D = typename __gantry::Integer<T>::type> __device__ auto "
          "{0}(T x) -> decltype({0}(0.0)) {{ return {0}(D(x)); }}\n",
          name);
    }
  }
  for (const std::string_view name : words_of(binary_functions)) {
    code += str_format(
        "template <class T, class U, class D = typename __gantry::Number<T>::type, class = "
        "typename __gantry::Number<U>::type> __device__ double {0}(T x, U y) "
        "{{ return {0}(D(x), D(y)); }}\n",
        name);
  }
  for (const std::string_view list : {unary_functions, binary_functions, other_functions}) {
    for (const std::string_view name : words_of(list))
      names += str_format("using ::{0}; using ::{0}f;\n", name);
  }
  for (const std::string_view list : {classifiers, other_names}) {
    for (const std::string_view name : words_of(list)) names += str_format("using ::{};\n", name);
  }
  return code + str_format("namespace std {{\n{}}}\n", names);
}

std::string names_from_cccl(std::string_view header_name) {
  std::string code =
      "namespace std {\n#ifndef __GANTRY_USES_NAMESPACE_STD\nusing namespace ::cuda::std;\n#else\n";
  for (const auto& [name, list] : common_names) {
    if (name != header_name) continue;
    for (const std::string_view word : words_of(list))
      code += str_format("using ::cuda::std::{};\n", word);
  }
  return code + "#endif\n}\n";
}

std::string forwarding_text(std::string_view name, std::string_view more = "") {
  return str_format("#if __has_include(<cuda/std/{0}>)\n#include <cuda/std/{0}>\n{1}{2}#endif\n",
                    name, names_from_cccl(name), more);
}

std::string cub_text() {
  std::string code;
  for (const std::string_view name : words_of(cub_device_headers))
    code += str_format("#if __has_include(<cub/{0}.cuh>)\n#include <cub/{0}.cuh>\n#endif\n", name);
  return code;
}

Source header(std::string_view name, std::string_view code) {
  return {str_format("#pragma once\n{}", code), name};
}

}  // namespace

std::vector<Source> standard_headers() {
  std::vector<Source> headers{
      header(implicit_header,
             str_format("#ifndef __GANTRY_64_BITS\n#define __GANTRY_64_BITS {}\n#endif\n{}{}",
                        host_int64(), implicit_text, math_text())),
      header("stdint.h", stdint_text()),
      header("cstdint", "#include <stdint.h>\n"),
      header("inttypes.h", inttypes_text()),
      header("cinttypes", "#include <inttypes.h>\n"),
      header("endian.h", endian_text),
      header("float.h", float_text()),
      header("cfloat", "#include <float.h>\n"),
      header("limits", forwarding_text("limits", limits_text)),
      header("algorithm", std::string(algorithm_text) + names_from_cccl("algorithm")),
      header(no_host_header, "#undef __host__\n#define __host__\n")};
  for (const std::string_view name : words_of(forwarded_headers))
    headers.push_back(header(name, forwarding_text(name)));
  for (const std::string_view name : words_of(implied_headers)) headers.push_back(header(name, ""));
  for (const std::string_view name : words_of(host_headers))
    headers.push_back(header(name, name == "iosfwd" ? stream_declarations : "#include <iosfwd>\n"));
  return headers;
}

std::vector<Source> toolkit_overrides() {
  // CCCL's own integer types for NVRTC are not the host's.
  std::vector<Source> headers{
      header("cuda/std/cstdint", str_format(cstdint_override, integer_using_declarations())),
      header("cuda.h", cuda_override), header("cub/cub.cuh", cub_text())};
  for (const char* name : {"cuda_awbarrier.h", "cuda_awbarrier_primitives.h", "cuda_pipeline.h",
                           "cuda_pipeline_primitives.h"})
    headers.push_back(header(name, str_format(own_integers_override, name)));
  return headers;
}

bool is_declared_without_cccl(std::string_view name) {
  if ((name.starts_with("int") || name.starts_with("uint")) && name.ends_with("_t")) return true;
  const auto has_it = [&](std::string_view list) {
    return has_word_in(list, name) ||
           (name.ends_with('f') && has_word_in(list, name.substr(0, name.size() - 1)));
  };
  return std::ranges::any_of(std::array{unary_functions, binary_functions, other_functions,
                                        classifiers, other_names, names_in_implicit_header},
                             has_it);
}

bool is_host_header(std::string_view name) { return has_word_in(host_headers, name); }

}  // namespace gantry::detail
