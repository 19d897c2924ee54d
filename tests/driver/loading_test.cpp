#include <cstdlib>

#include <gantry/gantry.hpp>

#include "support/support.hpp"

using namespace gantry;

// A process has one driver, so each choice is made in a child of one that has none.

namespace {

std::string with_driver(const char* choice) {
  return support::in_child([&] {
    setenv("GANTRY_DRIVER", choice, 1);
    return driver_info().dry_run ? "the dry run" : "a real driver";
  });
}

}  // namespace

TEST_CASE("GANTRY_DRIVER selects the dry run, by name or by path, and nothing else does") {
  CHECK(with_driver("dry-run") == "the dry run");
  CHECK(with_driver(DRY_RUN_LIBRARY) == "the dry run");
  const std::string by_default = with_driver("");
  CHECK((by_default == "a real driver" ||
         support::contains(by_default, "or set GANTRY_DRIVER=dry-run")));
}

TEST_CASE("A library that is no driver is called what it is") {
  CHECK(with_driver("/absent/libcuda.so.1") ==
        "no CUDA driver: /absent/libcuda.so.1: cannot open shared object file: No such file or "
        "directory\n"
        "  a driver is named by its path, or is dry-run");
  CHECK(with_driver("libm.so.6").ends_with("libm.so.6 is no driver for CUDA 12.0 or later"));
}

TEST_CASE("The toolkit's stub is called a stub") {
  if (std::string_view{STUB_LIBRARY}.ends_with("NOTFOUND")) SKIP("this toolkit has none");
  CHECK(with_driver(STUB_LIBRARY) == "no CUDA driver: " STUB_LIBRARY
                                     " is the toolkit's stub, which is only for linking");
}

TEST_CASE("A driver can be selected after another has failed to load, but only once") {
  const std::string outcome = support::in_child([] {
    static_cast<void>(THROWN(DriverError, select_driver("/absent")));
    select_driver("dry-run");
    select_driver(DRY_RUN_LIBRARY);
    select_driver("libm.so.6");
    return "";
  });
  CHECK(outcome.starts_with("cannot select the driver libm.so.6: "));
  CHECK(outcome.ends_with("libgantry_dry_run.so is in use already"));
}
