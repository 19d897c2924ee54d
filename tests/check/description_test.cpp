#include <array>

#include <gantry/check/verify.hpp>

#include "abi/spelling.hpp"
#include "abi/type_store.hpp"
#include "check/compare.hpp"
#include "check/cxx_text.hpp"
#include "support/support.hpp"

// Device types as debug information and metadata describe them, with gaps.

using namespace gantry;
using namespace gantry::detail;
using support::contains;

namespace {

constexpr Type integer{.kind = Kind::signed_integer, .size = 4, .name = "int"};
constexpr Type real{.kind = Kind::floating, .size = 4, .name = "float"};
constexpr Type unknown{.is_wildcard = true, .size = 4, .name = "?"};

/// Two types for the one parameter of a kernel, which PTX declares as `declaration`.
Report compared(const Type& host, const Type& device,
                const std::string& declaration = ".align 4 .b8 p[8]",
                const std::string& symbol = "k") {
  const Image image = support::ptx(".entry " + symbol + "(.param " + declaration + ") {}");
  const KernelInfo& kernel = image.entry().kernels[0];
  const std::vector<const Type*> described{&device};
  return compare(std::array{&host}, host_abi,
                 {.kernel = &kernel, .ptx = &kernel, .source = &described});
}

const Type& pair_of(std::string_view first, std::string_view second, std::size_t align = 4,
                    const Type& member = integer) {
  static TypeStore store;
  return store.record({.size = 8, .align = align, .name = "Pair"},
                      {{&member, 0, first}, {&integer, 4, second}});
}

}  // namespace

TEST_CASE("Where a description has no alignment, that of the PTX is used") {
  CHECK(compared(pair_of("a", "b"), pair_of("a", "b", 0)).clean());
  CHECK(contains(compared(pair_of("a", "b"), pair_of("a", "b", 0), ".align 8 .b8 p[8]").text(),
                 "warning: parameter 0 is aligned to 4 on the host and to 8 on the device"));
}

TEST_CASE("A device type that is unknown contradicts nothing, and leaves the other evidence") {
  TypeStore store;
  CHECK(compared(real, unknown, ".f32 p").clean());
  CHECK_FALSE(compared(integer, unknown, ".f32 p").ok());
  CHECK(compared(pair_of("a", "b"), pair_of("a", "b", 4, unknown)).clean());

  const Type& host = store.pointer_to(real, true);
  const Report report = compared(host, store.pointer_to(unknown, false), ".u64 p");
  CHECK(report.clean());
  CHECK(report.text().ends_with("not provable from the source: the pointee type of 0"));
  CHECK_FALSE(compared(host, store.pointer_to(unknown, false), ".u64 p", "_Z1kPKi").ok());
}

TEST_CASE("An unnamed union has no name to differ in") {
  CHECK(compared(pair_of("a", "b"), {.size = 8, .name = "union{int a[2], float f}"}).clean());
  CHECK_FALSE(compared(pair_of("a", "b"), {.size = 8, .name = "Other"}).clean());
}

TEST_CASE("A host's field may have an underscore after the device's name") {
  const Report right = compared(pair_of("errno_", "b"), pair_of("errno", "b"));
  CHECK(right.clean());
  CHECK_FALSE(contains(right.text(), "not provable"));
  CHECK_FALSE(compared(pair_of("b_", "a_"), pair_of("a", "b")).ok());
  CHECK(compared(pair_of("a_", "a"), pair_of("a_", "a")).clean());
  CHECK_FALSE(compared(pair_of("a", "a_"), pair_of("a_", "a")).ok());
}

TEST_CASE("Where the host's fields have no names, the report says that their order is unproved") {
  const Type hidden{.size = 8, .align = 4, .name = "Pair"};
  for (const Type* host : {&pair_of("", ""), &pair_of("a", ""), &hidden}) {
    const Report report = compared(*host, pair_of("a", "b"));
    CHECK(report.clean());
    CHECK(
        report.text().ends_with("not provable from the source, since fields could not be matched "
                                "by name: the field order of 0"));
  }
}

TEST_CASE("A type is the same in MSVC's spelling as in the demangler's") {
  // The left sides are written by the rules of MSVC's __FUNCSIG__, and were not printed by it.
  const std::pair<std::string_view, std::string_view> spellings[] = {
      {"struct Volume", "Volume"},
      {"enum ns::Mode", "ns::Mode"},
      {"union Bits", "Bits"},
      {"unsigned __int64", "unsigned long long"},
      {"class ns::Tile<struct ns::Cell<__int64>,4>", "ns::Tile<ns::Cell<long long>, 4>"},
      {"struct Box<const struct Volume *>", "Box<Volume const*>"},
      {"struct `anonymous-namespace'::Hidden", "Hidden"},
      {"struct `anonymous namespace'::Hidden", "Hidden"},
      {"struct Box<float(__cdecl *)(int)>", "Box<float (*)(int)>"},
      {"struct my_struct", "my_struct"}};
  for (const auto& [by_msvc, demangled] : spellings)
    CHECK(canonical(spelling(Type{.name = by_msvc})) == canonical(demangled));
  CHECK(spelling(Type{.name = "struct Box<enum gantry::Abi>"}) == "Box<Abi>");
}
