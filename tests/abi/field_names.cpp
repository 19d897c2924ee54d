// The host's field names. This needs no library, so that every compiler and Boost can build it.

#include <array>
#include <complex>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include <gantry/abi/describe.hpp>

// NOLINTBEGIN(misc-use-internal-linkage): these have external linkage on purpose.
struct Point {
  float x, y;
};
struct Empty {};
struct Arrays {
  float first[2][3];
  int width, height;
  Point corners[2];
};
struct Large {
  std::array<float, 4000> taps;
  int count;
};
struct __attribute__((packed)) Packed {
  char tag;
  double value;
};
struct OnePacked {
  double wide;
  char tag;
  int value __attribute__((packed));
};
struct Qualified {
  volatile int flag;
  const int id = 4;
  mutable int hits;
  const float* __restrict__ in;
};
struct Restricted {
  const float* __restrict__ in;
  float* const __restrict__ out = nullptr;
};
struct Classes {
  std::complex<float> z;
  std::optional<int> maybe;
  gantry::DevicePtr<float> data;
};
struct Greedy {
  Greedy() = default;
  template <class U>
  Greedy(const U& /*anything*/) {}
  int value = 0;
};
struct HoldsGreedy {
  int before;
  Greedy greedy;
};
struct Overlapping {
  [[no_unique_address]] Empty policy;
  int count;
};
struct OverlappingAndArray {
  [[no_unique_address]] Empty policy;
  int counts[2];
};
struct HoldsUnion {
  struct Tagged {
    union {
      int i;
      float f;
    };
  } inner;
  int after;
};
union Either {
  int i;
  float f;
};
struct NamedUnion {
  int before;
  Either either;
  int after;
};
struct AnonymousUnion {
  int before;
  union {
    int i;
    float f;
  };
};
struct unnamed_flags {  // NOLINT(readability-identifier-naming): only its name is special.
  int bits;
};
struct HoldsUnnamedFlags {
  unnamed_flags flags;
  enum { off, on } state;
};
template <class T, int N>
struct Tile {
  T values[N];
  int größe;  // NOLINT(readability-identifier-naming, misc-confusable-identifiers)
};
template <class T>
struct Pair {
  T left, right;
};
typedef struct {  // NOLINT(modernize-use-using): it is written as in C.
  int rows, columns;
} Shape;
// NOLINTEND(misc-use-internal-linkage)

namespace {

struct Hidden {
  int near_side, far_side;
};
struct HiddenArray {
  Hidden count;
  char name[8];
};

template <class T>
int mistakes(std::string_view expected) {
  const gantry::detail::Type& type = gantry::detail::type_of<T>();
  std::string names;
  for (std::size_t i = 0; i < type.field_count; ++i)
    names += (i == 0 ? "" : " ") + std::string(type.fields[i].name);
  if (names == expected) return 0;
  std::printf("'%s' should be '%s'\n", names.c_str(), std::string(expected).c_str());
  return 1;
}

}  // namespace

int main() {
  struct Local {
    int width;
    Point origin;
  };
  struct LocalArray {
    Local parts[2];
    int count;
  };
  const auto in_lambda = [] {
    struct Inner {
      int a, b;
    };
    return mistakes<Inner>("a b");
  };
  return mistakes<Point>("x y") + mistakes<Empty>("") +
         mistakes<Arrays>("first width height corners") + mistakes<Large>("taps count") +
         mistakes<Packed>("tag value") + mistakes<OnePacked>("wide tag value") +
         mistakes<Qualified>("flag id hits in") + mistakes<Restricted>("in out") +
         mistakes<Classes>("z maybe data") + mistakes<HoldsGreedy>("before greedy") +
         mistakes<Overlapping>("policy count") + mistakes<OverlappingAndArray>("policy counts") +
         mistakes<HoldsUnion>("inner after") + mistakes<Tile<Point, 2>>("values größe") +
         mistakes<NamedUnion>("before either after") + mistakes<AnonymousUnion>("") +
         mistakes<HoldsUnnamedFlags>("flags state") + mistakes<Shape>("rows columns") +
         mistakes<Hidden>("near_side far_side") + mistakes<HiddenArray>("count name") +
         mistakes<Local>("width origin") + mistakes<LocalArray>("parts count") +
         mistakes<Pair<Local>>("left right") + in_lambda();
}
