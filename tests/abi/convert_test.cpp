#include <cmath>
#include <cstring>
#include <limits>

#include <gantry/abi/pack.hpp>
#include <gantry/abi/untyped.hpp>

#include "support/support.hpp"

using namespace gantry;

namespace {

/// What a parameter of type P receives.
template <class P, class Result = P, class A>
Result passed(A&& argument) {
  const auto packed = pack<void(P)>(Abi::lp64, std::forward<A>(argument));
  REQUIRE(packed.size() == sizeof(Result));
  Result value{};
  std::memcpy(static_cast<void*>(&value), packed.data(), sizeof value);
  return value;
}

struct Tensor {
  std::uint64_t address;
};
struct Range {
  int first, last;
};
struct DeviceRange {
  int first, count;
};

struct HandCopied {
  HandCopied() = default;
  // NOLINTNEXTLINE(modernize-use-equals-default)
  HandCopied(const HandCopied& other) : value(other.value) {}
  int value = 0;
};

}  // namespace

template <>
struct gantry::ToDevice<Tensor> {
  static DevicePtr<float> convert(const Tensor& tensor) {
    return device_ptr<float>(tensor.address);
  }
};
template <>
struct gantry::ToDevice<Range> {
  static DeviceRange convert(Range range) { return {range.first, range.last - range.first}; }
};
template <>
inline constexpr bool gantry::copy_bytewise<HandCopied> = true;

TEST_CASE("An integer of any type is converted when it fits") {
  enum { unscoped = 9 };
  CHECK(passed<signed char>(-128LL) == -128);
  CHECK(passed<unsigned char>(255) == 255);
  CHECK(passed<long long>(-1) == -1);
  CHECK(passed<int>(std::size_t{2147483647}) == 2147483647);
  CHECK(passed<std::uint64_t>(std::numeric_limits<std::int64_t>::max()) == 0x7fffffffffffffffU);
  CHECK(passed<int>(true) == 1);
  CHECK(passed<short>('a') == 97);
  CHECK(passed<bool>(1));
  CHECK(passed<int>(unscoped) == 9);
  CHECK(passed<DeviceSize, std::uint64_t>(5) == 5);
  CHECK(passed<DeviceLong, std::int64_t>(-5) == -5);
}

TEST_CASE("An integer that does not fit is refused, with its value") {
  CHECK(MESSAGE(ArgumentError, pack<void(int, unsigned)>(Abi::lp64, 0, -1)) ==
        "pack: argument 1 is -1, which does not fit in unsigned int");
  CHECK(MESSAGE(ArgumentError, passed<long>(~0ULL)) ==
        "pack: argument 0 is 18446744073709551615, which does not fit in long");
  CHECK_THROWS_AS(passed<int>(2147483648U), ArgumentError);
  CHECK_THROWS_AS(passed<signed char>(-129), ArgumentError);
  CHECK_THROWS_AS(passed<signed char>(128), ArgumentError);
  CHECK_THROWS_AS(passed<unsigned long long>(static_cast<signed char>(-1)), ArgumentError);
  CHECK_THROWS_AS(passed<bool>(2), ArgumentError);
  CHECK_THROWS_AS(passed<DeviceSize>(-1), ArgumentError);
}

TEST_CASE("An integer of unknown sign takes what fits with either") {
  CHECK(passed<AnyInteger<1>, std::int8_t>(-128) == -128);
  CHECK(passed<AnyInteger<1>, std::uint8_t>(255U) == 255);
  CHECK(passed<AnyInteger<8>, std::int64_t>(-1) == -1);
  CHECK_THROWS_AS(passed<AnyInteger<1>>(-129), ArgumentError);
  CHECK_THROWS_AS(passed<AnyInteger<1>>(256), ArgumentError);
  CHECK_THROWS_AS(passed<AnyInteger<4>>(~0ULL), ArgumentError);
}

TEST_CASE("A 128-bit integer is a number like any other") {
  constexpr __int128_t large = __int128_t{1} << 100U;
  CHECK((passed<__int128_t>(-large) == -large));
  CHECK((passed<__int128_t>(-1) == -1));
  CHECK(passed<int>(__int128_t{-7}) == -7);
  CHECK(passed<float>(large) == 0x1p100F);
  CHECK(passed<AnyInteger<8>, std::int64_t>(__int128_t{-7}) == -7);
  CHECK_THROWS_AS(passed<__uint128_t>(-1), ArgumentError);
  CHECK_THROWS_AS(passed<__int128_t>(~__uint128_t{0}), ArgumentError);
  CHECK_THROWS_AS(passed<long long>(large), ArgumentError);
  CHECK_THROWS_AS(passed<AnyInteger<8>>(large), ArgumentError);
  CHECK_THROWS_AS(passed<float>(~__uint128_t{0}), ArgumentError);
}

TEST_CASE("An error names the caller's line") {
  const auto error = THROWN(ArgumentError, pack<void(char)>(Abi::lp64, 999));
  CHECK(error.where().line() == __LINE__ - 1);
  CHECK(std::string(error.what())
            .ends_with("\n  called from " __FILE__ ":" + std::to_string(error.where().line())));
}

TEST_CASE("A floating parameter takes any number, and only overflow is refused") {
  constexpr float largest = std::numeric_limits<float>::max();
  CHECK(passed<float>(20.0) == 20.0F);
  CHECK(passed<double>(10) == 10.0);
  CHECK(passed<float>(0.1) == 0.1F);
  CHECK(passed<float>(3.4028235e38) == largest);
  CHECK(passed<float>(1e-300) == 0.0F);
  CHECK(std::isinf(passed<float>(-HUGE_VAL)));
  CHECK(std::isnan(passed<float>(std::nan(""))));
  CHECK(MESSAGE(ArgumentError, passed<float>(-1e39)) ==
        "pack: argument 0 is -1e+39, which does not fit in float");
  CHECK_THROWS_AS(passed<double>(1e400L), ArgumentError);
}

TEST_CASE("A pointer parameter takes device pointers, with more const or less type") {
  using Address = std::uint64_t;
  const DevicePtr<float> pointer{0x1000};
  float host = 0;
  CHECK(passed<const float*, Address>(pointer + 3) == 0x100c);
  CHECK(passed<void*, Address>(pointer - 1) == 0xffc);
  CHECK(passed<DevicePtr<float>, Address>(pointer) == 0x1000);
  CHECK(passed<float*, Address>(nullptr) == 0);
  CHECK(passed<float**, Address>(DevicePtr<DevicePtr<float>>{8}) == 8);
  CHECK(passed<const float* const*, Address>(DevicePtr<float*>{8}) == 8);
  CHECK(passed<float*, Address>(device_ptr<float>(0x2000ULL)) == 0x2000);
  CHECK(passed<float*, Address>(device_ptr(&host)) == reinterpret_cast<Address>(&host));
  CHECK(device_ptr<const float>(static_cast<void*>(&host)).native() == &host);
  STATIC_CHECK(!std::is_convertible_v<DevicePtr<const float>, DevicePtr<float>>);
  STATIC_CHECK(!std::is_convertible_v<DevicePtr<void>, DevicePtr<float>>);
  STATIC_CHECK(!std::is_convertible_v<DevicePtr<float*>, DevicePtr<const float*>>);
  struct Longer : Range {
    int more;
  };
  STATIC_CHECK(!std::is_convertible_v<DevicePtr<Longer>, DevicePtr<Range>>);
}

TEST_CASE("A pointer to long takes the other integer of its size and sign, and the reverse") {
  using Address = std::uint64_t;
  using Twin = std::conditional_t<sizeof(long) == 8, long long, int>;
  using Other = std::conditional_t<sizeof(long) == 8, int, long long>;
  CHECK(passed<long*, Address>(DevicePtr<Twin>{8}) == 8);
  CHECK(passed<const volatile Twin*, Address>(DevicePtr<long>{8}) == 8);
  CHECK(passed<std::make_unsigned_t<Twin>*, Address>(DevicePtr<unsigned long>{8}) == 8);
  CHECK(passed<const long* const*, Address>(DevicePtr<DevicePtr<Twin>>{8}) == 8);
  CHECK(passed<const long(*)[2], Address>(DevicePtr<Twin[2]>{8}) == 8);
  STATIC_CHECK(!std::is_convertible_v<DevicePtr<Other>, DevicePtr<long>>);
  STATIC_CHECK(!std::is_convertible_v<DevicePtr<Twin>, DevicePtr<unsigned long>>);
  STATIC_CHECK(!std::is_convertible_v<DevicePtr<const Twin>, DevicePtr<long>>);
}

TEST_CASE("A user's type is passed in its device form") {
  CHECK(passed<const float*, std::uint64_t>(Tensor{0x3000}) == 0x3000);
  CHECK(passed<DeviceRange>(Range{2, 7}).count == 5);
  CHECK(passed<Range>(Range{2, 7}).last == 7);
}

TEST_CASE("A promise of bytewise copying covers a type, and plain structs of it") {
  struct Holder {
    HandCopied parts[2];
  } holder;
  holder.parts[1].value = 6;
  CHECK(passed<HandCopied, int>(holder.parts[1]) == 6);
  CHECK(passed<Holder>(holder).parts[1].value == 6);
}
