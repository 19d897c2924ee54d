#include <array>
#include <complex>
#include <cstddef>
#include <optional>

#include <gantry/abi/describe.hpp>

#include "support/support.hpp"

using namespace gantry;
using detail::Kind;
using detail::type_of;

namespace {

using Offsets = std::vector<std::size_t>;

template <class T>
Offsets offsets() {
  REQUIRE(type_of<T>().kind == Kind::record);
  Offsets found;
  for (std::size_t i = 0; i < type_of<T>().field_count; ++i)
    found.push_back(type_of<T>().fields[i].offset);
  return found;
}

template <class T>
bool is_passed_whole() {
  return type_of<T>().kind == Kind::opaque && type_of<T>().size == sizeof(T);
}

struct Point {
  float x, y;
};
struct Node {
  Node* next;
  struct Incomplete* other;
  const int id = 4;
  volatile char flag;
};
struct Arrays {
  char tag;
  float big[8000];
  Point grid[2][3];
  std::array<short, 3> standard;
};
struct Spaced {
  char a;
  alignas(16) char b;
  char c;
};
struct __attribute__((packed)) Packed {
  char a;
  double b;
};
struct OnePacked {
  double a;
  char b;
  int c __attribute__((packed));
};
struct Empty {};
struct WithClasses {
  std::complex<float> z;
  std::optional<int> maybe;
  DevicePtr<float> data;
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

struct DerivedFromGreedy : Greedy {
  int more;
};
struct OnlyGreedy {
  template <class U>
  OnlyGreedy(const U& /*anything*/) {}
};
struct DefaultedGreedy {
  int a;
  OnlyGreedy b{1};
};
struct ZeroLength {
  int count;
  __extension__ float values[0];
};
struct Restricted {
  const float* __restrict__ in;
  float* const __restrict__ out = nullptr;
};

struct Derived : Point {
  int more;
};
struct Bits {
  int a;
  unsigned b : 3;
};
struct AnonymousUnion {
  int tag;
  union {
    int i;
    double d;
  };
};
struct AnonymousStruct {
  __extension__ struct {
    int a, b;
  };
  int c;
};
struct HoldsUnion {
  AnonymousUnion inner;
  int after;
};
struct Needy {
  explicit Needy(int start) : value(start) {}
  int value;
};
struct NoDefault {
  int a;
  Needy b;
};
struct DefaultedNeedy {
  int a;
  Needy b{1};
};
struct Refers {
  const int& value;
};

// clang-format off
struct Widest {
  char a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7, c0, c1, c2, c3, c4, c5, c6, c7,
       d0, d1, d2, d3, d4, d5, d6, d7, e0, e1, e2, e3, e4, e5, e6, e7, f0, f1, f2, f3, f4, f5, f6, f7,
       g0, g1, g2, g3, g4, g5, g6, g7, h0, h1, h2, h3, h4, h5, h6, h7;
};
struct TooWide {
  char a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7, c0, c1, c2, c3, c4, c5, c6, c7,
       d0, d1, d2, d3, d4, d5, d6, d7, e0, e1, e2, e3, e4, e5, e6, e7, f0, f1, f2, f3, f4, f5, f6, f7,
       g0, g1, g2, g3, g4, g5, g6, g7, h0, h1, h2, h3, h4, h5, h6, h7, one_more;
};
// clang-format on

}  // namespace

TEST_CASE("Fields are found where the compiler put them") {
  CHECK(offsets<Node>() ==
        Offsets{0, offsetof(Node, other), offsetof(Node, id), offsetof(Node, flag)});
  CHECK(offsets<Arrays>() ==
        Offsets{0, offsetof(Arrays, big), offsetof(Arrays, grid), offsetof(Arrays, standard)});
  CHECK(offsets<Spaced>() == Offsets{0, 16, 17});
  CHECK(offsets<Packed>() == Offsets{0, 1});
  CHECK(offsets<OnePacked>() == Offsets{0, 8, 9});
  CHECK(offsets<WithClasses>() == Offsets{0, 8, 16});
  CHECK(offsets<HoldsUnion>() == Offsets{0, offsetof(HoldsUnion, after)});
  CHECK(offsets<HoldsGreedy>() == Offsets{0, 4});
  CHECK(offsets<Empty>().empty());
  CHECK(offsets<Widest>().back() == 63);
}

TEST_CASE("Arrays are described by their elements") {
  const detail::Field* fields = type_of<Arrays>().fields;
  CHECK(fields[1].type->element == &type_of<float>());
  CHECK(fields[2].type->element->element == &type_of<Point>());
  CHECK(fields[3].type->element == &type_of<short>());
}

TEST_CASE("A struct that cannot be taken apart is passed whole") {
  union Either {
    int i;
    float f;
  };
  CHECK(is_passed_whole<Derived>());
  CHECK(is_passed_whole<DerivedFromGreedy>());
  CHECK(is_passed_whole<DefaultedGreedy>());
  CHECK(is_passed_whole<ZeroLength>());
  CHECK(is_passed_whole<Bits>());
  CHECK(is_passed_whole<AnonymousUnion>());
  CHECK(is_passed_whole<AnonymousStruct>());
  CHECK(is_passed_whole<Either>());
  CHECK(is_passed_whole<Needy>());
  CHECK(is_passed_whole<NoDefault>());
  CHECK(is_passed_whole<DefaultedNeedy>());
  CHECK(is_passed_whole<Refers>());
  CHECK(is_passed_whole<TooWide>());
}

TEST_CASE("A __restrict__ field is a pointer") {
  CHECK(offsets<Restricted>() == Offsets{0, sizeof(void*)});
  CHECK(type_of<Restricted>().fields[0].type->points_to_const);
  CHECK(type_of<Restricted>().fields[1].type->element == &type_of<float>());
}
