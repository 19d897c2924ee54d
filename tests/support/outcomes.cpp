// Tests with known outcomes, for the test of the tests' own main and of tools/skips.py.

#include <catch2/catch_test_macros.hpp>

TEST_CASE("passes") { CHECK(1 + 1 == 2); }

TEST_CASE("fails four times") {
  for (int i = 0; i < 4; ++i) CHECK(i < 0);
}

TEST_CASE("fails and then skips") {
  CHECK(1 + 1 == 3);
  SKIP("it takes two GPUs that are peers");
}

TEST_CASE("skips with a listed reason") { SKIP("it takes two GPUs that are peers"); }

TEST_CASE("skips with another reason") { SKIP("it is too hard"); }

TEST_CASE("skips one section") {
  SECTION("first") { CHECK(1 + 1 == 2); }
  SECTION("second") { SKIP("it is too hard"); }
}
