#include <filesystem>

#include <gantry/gantry.hpp>

#include "support/support.hpp"

using namespace gantry;

static_assert(host_abi == Abi::llp64);

TEST_CASE("With no driver installed, the message names nvcuda.dll and the dry run") {
  const std::string message = MESSAGE(DriverError, driver_info());
  CHECK(message.starts_with("no CUDA driver: nvcuda.dll: it was not found"));
  CHECK(support::contains(message, "or set GANTRY_DRIVER=dry-run"));
}

TEST_CASE("A DLL in the current folder is not taken for the driver") {
  const support::Scratch scratch;
  std::filesystem::copy_file(DRY_RUN_LIBRARY, scratch.path("nvcuda.dll"));
  std::filesystem::current_path(scratch.path(""));
  CHECK_THROWS_AS(driver_info(), DriverError);
  select_driver(".\\nvcuda.dll");
  CHECK(driver_info().path == scratch.path("nvcuda.dll"));
}

TEST_CASE("A file that is no driver is called what it is") {
  const support::Scratch scratch;
  CHECK(support::contains(MESSAGE(DriverError, select_driver(scratch.write("text.dll", "text"))),
                          "text.dll: it is no DLL for 64-bit Windows"));
  CHECK(MESSAGE(DriverError, select_driver("kernel32.dll"))
            .ends_with("/kernel32.dll is no driver for CUDA 12.0 or later"));
}

TEST_CASE("The dry run is selected by name or by path, and only once") {
  select_driver("dry-run");
  select_driver(DRY_RUN_LIBRARY);
  CHECK(driver_info().dry_run);
  CHECK(MESSAGE(ArgumentError, select_driver("kernel32.dll"))
            .ends_with("/libgantry_dry_run.dll is in use already"));
}
